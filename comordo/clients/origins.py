"""Normalizes user-entered sites to the form that a browser sends in its `Origin` header."""

import re
from urllib.parse import urlsplit

from comordo.core.errors import ApplicationError

MAX_ORIGINS = 200
DEFAULT_PORTS = {"http": 80, "https": 443}
LOOPBACK_HOSTS = {"localhost", "127.0.0.1", "[::1]"}
HOST_PATTERN = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*|\[[0-9a-f:]+\]")


def parse_origins(text: str) -> list[str]:
    """Return the distinct origins in `text`, whose entries are separated by whitespace or commas."""
    entries = text.replace(",", " ").split()
    if len(entries) > MAX_ORIGINS:
        raise ApplicationError(f"A shop can have at most {MAX_ORIGINS} sites.")
    return list(dict.fromkeys(map(_parse_origin, entries)))


def _parse_origin(entry: str) -> str:
    if "*" in entry:
        raise ApplicationError(f"“{entry}” has a wildcard. List each site by its whole name.")
    invalid_origin_error = ApplicationError(f"“{entry}” is not a site's address. Write it like https://shop.example.")
    try:
        url = urlsplit(entry if "://" in entry else f"//{entry}")
        hostname, port = (url.hostname or "").encode("idna").decode(), url.port
    except ValueError as error:
        raise invalid_origin_error from error
    host = f"[{hostname}]" if ":" in hostname else hostname
    scheme = url.scheme or ("http" if host in LOOPBACK_HOSTS else "https")
    if scheme not in DEFAULT_PORTS or "@" in url.netloc or not HOST_PATTERN.fullmatch(host):
        raise invalid_origin_error
    return f"{scheme}://{host}" if port in (None, DEFAULT_PORTS[scheme]) else f"{scheme}://{host}:{port}"
