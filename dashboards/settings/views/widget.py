"""The view that generates the HTML snippet for embedding the widget."""

from django.http import HttpResponse
from django.shortcuts import render
from django.templatetags.static import static

from comordo.clients.models import ApiKey, Client
from comordo.core.http import build_public_url
from dashboards.access import DashboardRequest
from dashboards.settings.forms import WidgetSnippetForm


def show_widget_snippet(request: DashboardRequest, client: Client) -> HttpResponse:
    """Show the script tag with the newest public key, and the widget element for the options in the query string."""
    form = WidgetSnippetForm(request.GET or {"placement": "for-you"}, client)
    public_key = client.api_keys.filter(kind=ApiKey.Kind.PUBLIC, revoked_at=None).order_by("pk").last()
    script_url = build_public_url(request, static("widget.js"))
    context = {
        "form": form,
        "element": form.render_element(),
        "script": public_key and f'<script async src="{script_url}" data-key="{public_key.visible_text}"></script>',
    }
    return render(request, "settings/widget.html", context)
