"""Tags and filters that are built into every template."""

from datetime import timedelta
from typing import Any
from zlib import crc32

from django import template
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString

register = template.Library()


@register.simple_tag(name="shop_url", takes_context=True)
def reverse_client_url(context: template.RequestContext, url_name: str, *args: Any) -> str:
    """Return the path of `url_name` for the request's client."""
    return reverse(url_name, args=[context["request"].access.client.slug, *args])


@register.inclusion_tag("partials/nav_link.html", name="client_nav_link", takes_context=True)
def render_client_nav_link(context: template.RequestContext, url_name: str, icon: str, text: str) -> dict[str, Any]:
    """Render a menu link to a section of the client's pages. It is marked as current on the section's subpages too."""
    url, path = reverse_client_url(context, url_name), context["request"].path
    is_current = path == url if url_name == "overview" else path.startswith(url)
    return {"url": url, "icon": icon, "text": text, "is_current": is_current}


@register.inclusion_tag("partials/nav_link.html", name="global_nav_link", takes_context=True)
def render_global_nav_link(context: template.RequestContext, url_name: str, icon: str, text: str) -> dict[str, Any]:
    """Render a menu link to a page that belongs to no client."""
    url = reverse(url_name)
    return {"url": url, "icon": icon, "text": text, "is_current": context["request"].path == url}


@register.simple_block_tag(name="empty_state")
def render_empty_state(content: str, icon: str, title: str) -> SafeString:
    """Render a placeholder for missing data. `content` should tell the user what to do next."""
    return render_to_string("partials/empty_state.html", {"content": content, "icon": icon, "title": title})


@register.inclusion_tag("partials/avatar.html", name="avatar")
def render_avatar(name: str, image_url: str = "", small: bool = False) -> dict[str, Any]:
    """Render the image at `image_url`, or the initial of `name` on a colour derived from `name`."""
    initial = next((character for character in name if character.isalnum()), "·")
    return {"initial": initial, "hue": crc32(name.encode()) % 360, "image_url": image_url, "small": small}


@register.simple_tag(name="figure")
def render_figure(figure: Any, description: str) -> SafeString:
    """Render the element in which static/figures.js draws the Plotly `figure`. `description` is its ARIA label."""
    return format_html(
        '<div class="figure" role="group" aria-label="{}" style="height: {}px" data-figure="{}"></div>',
        description,
        figure.layout.height,
        figure.to_json(),
    )


@register.filter("money")
def format_money(amount: float | None, currency: str = "") -> str:
    """Return `amount` and `currency`, without decimals from 10,000 up, or a dash if `amount` is missing."""
    if amount is None or amount == "":
        return "–"
    number = f"{amount:,.0f}" if abs(amount) >= 10_000 else f"{amount:,.2f}"
    return f"{number}\N{NO-BREAK SPACE}{currency}" if currency else number


@register.filter("percent")
def format_percent(fraction: float | None, decimal_places: int = 0) -> str:
    """Return `fraction` as a percentage, or a dash if it is None."""
    return "–" if fraction is None else f"{fraction:.{decimal_places}%}"


@register.filter("duration")
def format_duration(duration: timedelta | float | None) -> str:
    """Return `duration`, a timedelta or seconds, as text such as "2 min 5 s", or a dash if it is None."""
    if duration is None:
        return "–"
    seconds = duration.total_seconds() if isinstance(duration, timedelta) else duration
    if seconds < 60:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes} min {seconds} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"
