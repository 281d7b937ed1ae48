"""Views for API keys, the origins that may use public keys, and the secret that signs customer tokens.

A new key or secret is rendered in the response to the POST, without a redirect, so that no session stores it.
"""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.cache import add_never_cache_headers
from django.views.decorators.http import require_POST

from comordo.clients import credentials
from comordo.clients.audit import write_audit_log
from comordo.clients.models import ApiKey, Client, Role
from comordo.clients.updates import update_client
from comordo.core.errors import ApplicationError
from dashboards.access import DashboardRequest, require_role
from dashboards.audit import report_change
from dashboards.settings.forms import ApiKeyForm, OriginsForm


@require_role(Role.OWNER)
def list_keys(request: DashboardRequest, client: Client) -> HttpResponse:
    """List the unrevoked API keys and the allowed origins of `client`."""
    return _render_keys_page(request, client)


@require_role(Role.OWNER)
@require_POST
def create_key(request: DashboardRequest, client: Client) -> HttpResponse:
    """Create an API key, and show its text."""
    form = ApiKeyForm(request.POST)
    if not form.is_valid():
        return _render_keys_page(request, client, key_form=form)
    kind = form.cleaned_data["kind"]
    key_text = credentials.create_api_key(client, kind, form.cleaned_data["name"])
    report_change(request, f"Created the {kind} key {_abbreviate_key(key_text)}")
    return _render_keys_page(request, client, new_key=key_text, is_secret=kind == ApiKey.Kind.SECRET)


@require_role(Role.OWNER)
@require_POST
def rotate_key(request: DashboardRequest, client: Client, pk: int) -> HttpResponse:
    """Create a replacement for the API key `pk`, and show its text."""
    key = get_object_or_404(client.api_keys, pk=pk)
    try:
        key_text = credentials.rotate_api_key(key)
    except ApplicationError as error:
        messages.error(request, str(error))
        return redirect("settings-keys", client.slug)
    new_key_label = _abbreviate_key(key_text)
    report_change(
        request, f"Rotated the {key.kind} key {key} to {new_key_label} The old one works until it is revoked."
    )
    return _render_keys_page(request, client, new_key=key_text, is_secret=key.kind == ApiKey.Kind.SECRET)


@require_role(Role.OWNER)
@require_POST
def revoke_key(request: DashboardRequest, client: Client, pk: int) -> HttpResponse:
    """Revoke the API key `pk`."""
    key = get_object_or_404(client.api_keys, pk=pk)
    if credentials.revoke_api_key(key):
        report_change(request, f"Revoked the {key.kind} key {key}")
    return redirect("settings-keys", client.slug)


@require_role(Role.OWNER)
@require_POST
def edit_origins(request: DashboardRequest, client: Client) -> HttpResponse:
    """Save the origins that may use the public keys of `client`."""
    form = OriginsForm(request.POST)
    if not form.is_valid():
        return _render_keys_page(request, client, origins_form=form)
    if (origins := form.cleaned_data["origins"]) != client.origins:
        update_client(client, origins=origins)
        report_change(request, f"Allowed public keys on {', '.join(origins) or 'no site'}.")
    return redirect("settings-keys", client.slug)


@require_role(Role.OWNER)
@require_POST
def show_signing_secret(request: DashboardRequest, client: Client) -> HttpResponse:
    """Show the signing secret, and record the access in the audit log."""
    write_audit_log(client, request.user, "Looked at the signing secret.")
    return _render_keys_page(request, client, signing_secret=client.signing_secret)


@require_role(Role.OWNER)
@require_POST
def rotate_signing_secret(request: DashboardRequest, client: Client) -> HttpResponse:
    """Replace the signing secret, and show the new one."""
    credentials.rotate_signing_secret(client)
    report_change(request, "Rotated the signing secret.")
    return _render_keys_page(request, client, signing_secret=client.signing_secret)


def _abbreviate_key(key_text: str) -> str:
    """Return the prefix of `key_text` that may be logged."""
    return str(ApiKey(visible_text=key_text))


def _render_keys_page(request: DashboardRequest, client: Client, **extra_context: object) -> HttpResponse:
    context = {
        "keys": client.api_keys.filter(revoked_at=None).order_by("-kind", "-pk"),
        "key_form": ApiKeyForm(),
        "origins_form": OriginsForm(initial={"origins": "\n".join(client.origins)}),
    }
    response = render(request, "settings/keys.html", context | extra_context)
    add_never_cache_headers(response)
    return response
