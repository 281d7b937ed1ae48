"""Settings for authentication, e-mail, and running behind a TLS-terminating proxy."""

from datetime import timedelta
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

_env = environ.Env()

# Without COMORDO_HOSTS the site is plain HTTP on loopback. With it, a proxy terminates TLS for those hosts.
_public_urls = [
    urlsplit(f"https://{host.split('://')[-1]}")
    for host in _env.str("COMORDO_HOSTS", default="").lower().replace(",", " ").split()
]
if any(not url.hostname or url.hostname.startswith(("*", ".")) for url in _public_urls):
    raise ImproperlyConfigured("COMORDO_HOSTS takes whole host names, such as comordo.example.com.")

ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]", *(url.hostname for url in _public_urls)]
CSRF_TRUSTED_ORIGINS = [f"https://{url.netloc}" for url in _public_urls]
# The base of links that are used outside the dashboard. If it is empty, they use the request's host.
PUBLIC_URL = CSRF_TRUSTED_ORIGINS[0] if _public_urls else ""

if PUBLIC_URL:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = True
    SECURE_SSL_HOST = _public_urls[0].netloc
    # Local programs call these without the proxy, and a redirect cannot protect a key that was already sent.
    SECURE_REDIRECT_EXEMPT = ["^(healthz|readyz|metrics)$", "^api/"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True

LOGIN_REDIRECT_URL = "home"
LOGOUT_REDIRECT_URL = "login"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
PASSWORD_RESET_TIMEOUT = 24 * 3600

# Both together: by IP address alone, one user could lock out an office, and by username alone, anyone any user.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_CLIENT_IP_CALLABLE = "comordo.core.http.get_remote_ip"
AXES_LOCKOUT_TEMPLATE = "registration/locked_out.html"
AXES_ENABLE_RETRY_AFTER_HEADER = True
AXES_DISABLE_ACCESS_LOG = True
AXES_VERBOSE = False

SENDS_EMAIL = bool(_env.str("EMAIL_URL", default=""))
if SENDS_EMAIL:
    globals().update(_env.email_url("EMAIL_URL"))
EMAIL_TIMEOUT = 10
DEFAULT_FROM_EMAIL = _env.str("EMAIL_FROM", default=f"Comordo <comordo@{urlsplit(PUBLIC_URL).hostname or 'localhost'}>")
