"""Tenant resolution and role checks, done once in middleware so that no view can omit them.

A view whose URL has a `slug` receives `client` instead. A user who is neither staff nor a member gets a 404.
GET and HEAD require the viewer role and other methods the editor role, unless the view is decorated with `require_role`
or `require_staff`. Members of a suspended client get a 403 page.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone

from comordo.clients.accounts import get_role
from comordo.clients.models import Client, Role

ViewFunction = TypeVar("ViewFunction", bound=Callable[..., Any])


@dataclass(frozen=True)
class ClientAccess:
    """The client that a request addresses, and the user's role in it."""

    client: Client
    role: Role

    @property
    def can_edit(self) -> bool:
        return self.role >= Role.EDITOR

    @property
    def is_owner(self) -> bool:
        return self.role >= Role.OWNER


class DashboardRequest(HttpRequest):
    """An authenticated request. `access` is set on a client's pages only; templates read it as `request.access`."""

    user: User
    access: ClientAccess


def require_role(role: Role, *, read_role: Role | None = None) -> Callable[[ViewFunction], ViewFunction]:
    """Return a decorator that sets a view's minimum `role`. `read_role` overrides it for GET and HEAD."""

    def decorate_view(view: ViewFunction) -> ViewFunction:
        view.__dict__.update(min_read_role=read_role or role, min_write_role=max(role, Role.EDITOR))
        return view

    return decorate_view


def require_staff(view: ViewFunction) -> ViewFunction:
    """Restrict `view` to staff users."""
    view.__dict__["is_staff_only"] = True
    return view


def get_accessible_clients(user: User) -> QuerySet[Client]:
    """Return the clients of which `user` is a member, or all clients for staff."""
    return Client.objects.all() if user.is_staff else Client.objects.filter(memberships__user=user)


class AccessMiddleware:
    """Resolves the URL's `slug` to a client, activates its time zone and enforces the view's minimum role."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        with timezone.override(None):
            return self.get_response(request)

    def process_view(
        self, request: DashboardRequest, view: Callable[..., Any], args: Any, kwargs: dict[str, Any]
    ) -> HttpResponse | None:
        if "slug" in kwargs:
            client = kwargs["client"] = get_object_or_404(Client, slug=kwargs.pop("slug"))
            if (role := get_role(client, request.user)) is None:
                raise Http404
            if client.suspended and not request.user.is_staff:
                return render(request, "settings/suspended.html", {"client": client}, status=403)
            request.access = ClientAccess(client, role)
            timezone.activate(client.zone)
            if role < _get_required_role(request, view):
                raise PermissionDenied
        if getattr(view, "is_staff_only", False) and not request.user.is_staff:
            raise PermissionDenied
        return None


def _get_required_role(request: HttpRequest, view: Callable[..., Any]) -> Role:
    if request.method in ("GET", "HEAD"):
        return getattr(view, "min_read_role", Role.VIEWER)
    return getattr(view, "min_write_role", Role.EDITOR)
