"""API key authentication, and the permissions of public and secret keys."""

from dataclasses import dataclass
from typing import Any

from rest_framework.authentication import BaseAuthentication
from rest_framework.permissions import BasePermission
from rest_framework.request import Request

from comordo.api.errors import ApiError
from comordo.clients.credentials import find_api_key, hash_secret
from comordo.clients.models import ApiKey
from comordo.core.errors import ApplicationError
from comordo.serving.process_cache import process_cache
from comordo.serving.queries import Revisions, read_revisions


@dataclass(slots=True)
class ApiPrincipal:
    """The authenticated API key of a request."""

    key: ApiKey
    is_public: bool
    revisions: Revisions | None  # as read during authentication; None if the key was not cached


class BearerKeyAuthentication(BaseAuthentication):
    """Authenticates the API key in the `Authorization: Bearer` header."""

    def authenticate(self, request: Request) -> tuple[None, ApiPrincipal]:
        scheme, _, secret = request._request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
        if scheme.lower() != "bearer":
            raise ApiError(401, "key_required", "Send an API key in the header `Authorization: Bearer KEY`.")
        secret = secret.strip()
        digest = hash_secret(secret)
        key = process_cache.api_keys.get(digest)
        revisions = read_revisions(key.client_id) if key else None
        # Revoking a key or changing its client increments the client's revision, which invalidates the cached key.
        if not (key and revisions and revisions.client == key.client.revision):
            process_cache.api_keys.pop(digest, None)
            key, revisions = _load_key(secret), None
            process_cache.store_api_key(digest, key)
        return None, ApiPrincipal(key, key.kind == ApiKey.Kind.PUBLIC, revisions)


class ApiKeyPermission(BasePermission):
    """Restricts a public key to the client's origins and to endpoints that set `allows_public_key`."""

    def has_permission(self, request: Request, view: Any) -> bool:
        principal = request.auth
        assert isinstance(principal, ApiPrincipal)
        if not principal.is_public:
            return True
        # Only browsers are required to send an Origin header, so a request without one cannot be checked.
        origin = request._request.META.get("HTTP_ORIGIN")
        if origin is not None and origin not in principal.key.client.origins:
            raise ApiError(403, "origin_not_allowed", f"Add {origin[:200]} to the shop's sites, in its settings.")
        if not view.allows_public_key:
            raise ApiError(403, "secret_key_required", "A public key cannot do this. Call it from the shop's server.")
        return True


def _load_key(secret: str) -> ApiKey:
    """Return the key whose text is `secret`. Raise `ApiError` if it is unknown, revoked or suspended."""
    try:
        key = find_api_key(secret)
    except ApplicationError as error:
        raise ApiError(403, "suspended", str(error)) from error
    if not key:
        raise ApiError(401, "invalid_key", "This key does not exist, or has been revoked.")
    return key
