"""Views for a client's members and invitations."""

import logging
from contextlib import suppress

from django.conf import settings
from django.contrib import messages
from django.core.exceptions import BadRequest, ValidationError
from django.core.mail import send_mail
from django.core.validators import validate_email
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from comordo.clients import accounts
from comordo.clients.models import Client, Role
from comordo.core.errors import ApplicationError
from comordo.core.http import build_public_url
from dashboards.access import DashboardRequest, require_role
from dashboards.audit import report_change
from dashboards.settings.forms import InvitationForm, RoleForm

logger = logging.getLogger(__name__)


@require_role(Role.OWNER, read_role=Role.VIEWER)
@never_cache
def show_team(request: DashboardRequest, client: Client) -> HttpResponse:
    """List the members and invitations. A POST creates an invitation, shows its link and e-mails it if possible."""
    form = InvitationForm(request.POST or None)
    context = {
        "form": form,
        "memberships": client.memberships.select_related("user").order_by("-role", "user__username"),
        "invitations": client.invitations.select_related("invited_by").order_by("-pk"),
        "roles": Role.choices,
        "lifetime_days": accounts.INVITATION_LIFETIME_DAYS,
    }
    if form.is_valid():
        invitee, role = form.cleaned_data["invitee"], form.cleaned_data["role"]
        token = accounts.create_invitation(client, invitee, role, request.user)
        invitation_url = build_public_url(request, reverse("join", args=[token]))
        report_change(request, f"Invited {invitee} as {role.label.lower()}.")
        context |= {"form": InvitationForm(), "invitee": invitee, "invitation_url": invitation_url}
        with suppress(ValidationError):
            validate_email(invitee)
            context["is_email_sent"] = settings.SENDS_EMAIL and _send_invitation_email(request, invitee, invitation_url)
    return render(request, "settings/team.html", context | {"now": timezone.now()})


@require_role(Role.OWNER)
@require_POST
def change_role(request: DashboardRequest, client: Client, pk: int) -> HttpResponse:
    """Give the membership `pk` the posted role."""
    membership = get_object_or_404(client.memberships, pk=pk)
    form = RoleForm(request.POST)
    if not form.is_valid():
        raise BadRequest
    if (role := form.cleaned_data["role"]) != membership.role:
        try:
            accounts.change_role(membership, role, request.user)
        except ApplicationError as error:
            messages.error(request, str(error))
        else:
            report_change(request, f"Changed the role of {membership.user} to {role.label.lower()}.")
    return redirect("settings-team", client.slug)


@require_role(Role.OWNER)
@require_POST
def remove_member(request: DashboardRequest, client: Client, pk: int) -> HttpResponse:
    """Delete the membership `pk`."""
    membership = get_object_or_404(client.memberships, pk=pk)
    try:
        accounts.remove_member(membership, request.user)
    except ApplicationError as error:
        messages.error(request, str(error))
    else:
        report_change(request, f"Removed {membership.user} from the team.")
        if membership.user == request.user:
            return redirect("home")
    return redirect("settings-team", client.slug)


@require_role(Role.OWNER)
@require_POST
def withdraw_invitation(request: DashboardRequest, client: Client, pk: int) -> HttpResponse:
    """Delete the invitation `pk`."""
    invitation = get_object_or_404(client.invitations, pk=pk)
    accounts.withdraw_invitation(invitation, request.user)
    report_change(request, f"Withdrew the invitation to {invitation}.")
    return redirect("settings-team", client.slug)


def _send_invitation_email(request: DashboardRequest, recipient: str, invitation_url: str) -> bool:
    """Send `invitation_url` to `recipient`, and return whether that succeeded. A failure is shown to the user."""
    client = request.access.client
    context = {
        "client": client,
        "sender": request.user,
        "invitation_url": invitation_url,
        "lifetime_days": accounts.INVITATION_LIFETIME_DAYS,
    }
    subject = " ".join(f"Join {client} on Comordo".split())  # A header must not contain line breaks.
    try:
        send_mail(subject, render_to_string("settings/invitation.txt", context), None, [recipient])
    except OSError as error:
        logger.error("An invitation could not be sent: %s", error)
        messages.warning(request, "The e-mail could not be sent. Pass the link on yourself.")
        return False
    return True
