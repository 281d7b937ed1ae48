"""The WSGI application. API requests go to their own handler, which skips the dashboard's middleware."""

import os
from typing import Any

from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "comordo.settings")

_page_handler = get_wsgi_application()

from comordo.api.handler import API_PREFIX, ApiHandler  # noqa: E402  (It needs the apps to be loaded.)

_api_handler = ApiHandler()


def application(environ: Any, start_response: Any) -> Any:
    """Dispatch the request to the API's or the pages' handler, by its path."""
    return (_api_handler if environ["PATH_INFO"].startswith(API_PREFIX) else _page_handler)(environ, start_response)
