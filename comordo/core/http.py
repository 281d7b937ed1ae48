"""HTTP functions that the dashboard and the API share: downloads, the remote IP address and public URLs."""

from collections.abc import Iterable
from ipaddress import ip_address

from django.conf import settings
from django.http import HttpRequest, StreamingHttpResponse
from django.utils.http import content_disposition_header


def create_download_response(filename: str, content_type: str, chunks: Iterable[bytes]) -> StreamingHttpResponse:
    """Return an uncached response that streams `chunks` as an attachment named `filename`."""
    disposition = content_disposition_header(as_attachment=True, filename=filename)
    headers = {"Content-Disposition": disposition, "Cache-Control": "no-store"}
    return StreamingHttpResponse(chunks, content_type=content_type, headers=headers)


def get_remote_ip(request: HttpRequest) -> str | None:
    """Return the IP address that sent `request`.

    Behind the proxy, this is the last entry of X-Forwarded-For, because the sender can forge the earlier ones.
    """
    forwarded_for = request.headers.get("X-Forwarded-For", "") if settings.PUBLIC_URL else ""
    try:
        return str(ip_address(forwarded_for.rpartition(",")[2].strip()))
    except ValueError:
        return request.META.get("REMOTE_ADDR")


def build_public_url(request: HttpRequest, path: str) -> str:
    """Return the absolute URL of `path` for use outside the dashboard: on PUBLIC_URL, or else the request's host."""
    return settings.PUBLIC_URL + path if settings.PUBLIC_URL else request.build_absolute_uri(path)
