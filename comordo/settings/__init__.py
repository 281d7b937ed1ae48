"""Django settings. The defaults need no configuration; docs/running.md lists the environment variables."""

from importlib.metadata import distribution
from pathlib import Path

from comordo.api.settings import *  # noqa: F403
from comordo.settings.home import get_or_create_secret_key
from comordo.settings.security import *  # noqa: F403
from comordo.settings.services import *  # noqa: F403
from comordo.settings.services import HOME, env

# A wheel has templates/ and static/ inside the package `comordo`; a checkout has them next to it.
_package_directory = Path(__file__).resolve().parents[1]
_assets_directory = _package_directory if (_package_directory / "templates").is_dir() else _package_directory.parent

SECRET_KEY = env.str("COMORDO_SECRET_KEY", default="") or get_or_create_secret_key(HOME)
DEBUG = env.bool("COMORDO_DEBUG", default=False)

INSTALLED_APPS = [
    "comordo",
    "comordo.clients",
    "comordo.jobs",
    "comordo.shop",
    "comordo.training",
    "comordo.insights",
    "comordo.serving",
    "comordo.results",
    "dashboards",
    # The admin's modules load with the URLs, so that commands and jobs start without them.
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "axes",
    "django_htmx",
    "django_q",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "heroicons",
]

MIDDLEWARE = [
    "comordo.operations.monitoring.create_metrics_middleware",
    "comordo.operations.monitoring.create_probe_host_middleware",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "dashboards.headers.add_security_headers",
    "dashboards.access.AccessMiddleware",
    "axes.middleware.AxesMiddleware",
]

ROOT_URLCONF = "comordo.urls"
WSGI_APPLICATION = "comordo.wsgi.application"

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_assets_directory / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": [
                "django.contrib.humanize.templatetags.humanize",
                "django.templatetags.static",
                "heroicons.templatetags.heroicons",
                "dashboards.templatetags.pages",
            ],
        },
    }
]

FORM_RENDERER = "dashboards.forms.FormRenderer"

DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# Importing these modules registers their job kinds.
JOB_KIND_MODULES = ["comordo.jobs.kinds"]

TIME_ZONE = "UTC"
USE_I18N = False

STATIC_URL = "/static/"
STATICFILES_DIRS = [
    _assets_directory / "static",
    ("plotly", str(distribution("plotly").locate_file("plotly/package_data"))),
]
WHITENOISE_USE_FINDERS = True

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {
            "()": "logging.Formatter" if DEBUG else "comordo.core.logs.RedactingFormatter",
            "fmt": "%(asctime)s %(levelname)s %(message)s",
        }
    },
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {"django": {"handlers": [], "level": "ERROR"}},
}
