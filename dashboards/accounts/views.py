"""Views for a user's own account, password resets and joining a team."""

from typing import Any
from urllib.parse import urlsplit

from axes.utils import reset as reset_lockout
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth import views as auth_views
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import PasswordChangeForm, PasswordResetForm
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse, reverse_lazy
from django.utils.http import urlsafe_base64_encode
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from comordo.clients import accounts
from comordo.clients.audit import write_audit_log
from comordo.clients.models import Invitation, Membership
from comordo.core.errors import ApplicationError
from comordo.core.http import build_public_url
from dashboards.access import DashboardRequest, require_staff
from dashboards.accounts.forms import MAX_EMAIL_LENGTH, EmailForm, ResetRequestForm, SignUpForm
from dashboards.forms import get_search_text
from dashboards.pagination import paginate_rows


@sensitive_post_parameters()
def edit_account(request: DashboardRequest) -> HttpResponse:
    """Show the account page, and save the user's e-mail address on POST."""
    form = EmailForm(request.user, request.POST or None)
    if not form.is_valid():
        return _render_account_page(request, email_form=form)
    request.user.email = form.cleaned_data["email"]
    request.user.save(update_fields=["email"])
    messages.success(request, "Your e-mail address is saved.")
    return redirect("account")


@sensitive_post_parameters()
def change_password(request: DashboardRequest) -> HttpResponse:
    """Change the user's password, which invalidates their other sessions."""
    form = PasswordChangeForm(request.user, request.POST or None)
    if not form.is_valid():
        return _render_account_page(request, password_form=form)
    update_session_auth_hash(request, form.save())
    messages.success(request, "Your password is changed, and you are logged out everywhere else.")
    return redirect("account")


@require_POST
def leave_team(request: DashboardRequest, pk: int) -> HttpResponse:
    """Delete the user's own membership `pk`."""
    membership = get_object_or_404(Membership.across_clients, user=request.user, pk=pk)
    try:
        accounts.remove_member(membership, request.user)
    except ApplicationError as error:
        messages.error(request, str(error))
    else:
        write_audit_log(membership.client, request.user, "Left the team.")
        messages.success(request, f"You have left {membership.client}.")
    return redirect("account")


def _render_account_page(request: DashboardRequest, **submitted_forms: object) -> HttpResponse:
    context = {
        "email_form": EmailForm(request.user),
        "password_form": PasswordChangeForm(request.user),
        "memberships": Membership.across_clients.filter(user=request.user).select_related("client"),
    }
    return render(request, "registration/account.html", context | submitted_forms)


class ResetRequestView(auth_views.PasswordResetView):
    """Sends a password reset link by e-mail, if the installation has a mail server."""

    template_name = "registration/reset_request.html"
    form_class = ResetRequestForm

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        return super().get_context_data(sends_email=settings.SENDS_EMAIL, **context)

    def form_valid(self, form: PasswordResetForm) -> HttpResponse:
        if not settings.SENDS_EMAIL:
            return redirect("password_reset")
        base_url = urlsplit(build_public_url(self.request, "/"))
        form.save(
            domain_override=base_url.netloc,
            use_https=base_url.scheme == "https",
            subject_template_name="registration/reset_subject.txt",
            email_template_name="registration/reset_mail.txt",
        )
        return redirect("password_reset_done")


class ResetConfirmView(auth_views.PasswordResetConfirmView):
    """Sets a new password from a reset link, and clears the user's login lockout."""

    template_name = "registration/reset.html"
    success_url = reverse_lazy("login")

    def form_valid(self, form: Any) -> HttpResponse:
        reset_lockout(username=form.user.get_username())
        messages.success(self.request, "Your password is changed. Log in with it.")
        return super().form_valid(form)


@require_staff
def list_users(request: DashboardRequest) -> HttpResponse:
    """List the users whose username or e-mail address contains the search text."""
    search_text = get_search_text(request, MAX_EMAIL_LENGTH)
    users = User.objects.filter(Q(username__icontains=search_text) | Q(email__icontains=search_text))
    page = paginate_rows(request, users.order_by("username").prefetch_related("memberships__client"))
    return render(request, "registration/users.html", {"page": page, "search_text": search_text})


@require_staff
@require_POST
@never_cache
def create_reset_link(request: DashboardRequest, pk: int) -> HttpResponse:
    """Show a new password reset link for the user `pk`."""
    account = get_object_or_404(User, pk=pk, is_active=True)
    try:
        token = accounts.create_password_reset_token(account, request.user)
    except accounts.AccountPermissionError as error:
        raise PermissionDenied from error
    reset_path = reverse("password_reset_confirm", args=[urlsafe_base64_encode(str(pk).encode()), token])
    context = {"account": account, "reset_url": build_public_url(request, reset_path)}
    return render(request, "registration/reset_link.html", context)


@login_not_required
@never_cache
@sensitive_post_parameters()
def join_team(request: HttpRequest, token: str) -> HttpResponse:
    """Show the invitation for `token`, and accept it for the logged-in user or a new account.

    Only a POST consumes the invitation, since mail scanners and chat programs prefetch links.
    """
    invitation = accounts.find_invitation(token)
    if invitation is None:
        return render(request, "registration/join_expired.html", status=404)
    if isinstance(request.user, User):
        if request.method == "POST":
            return _accept_and_log_in(request, invitation, request.user)
        is_member = invitation.client.memberships.filter(user=request.user).exists()
        return render(request, "registration/join.html", {"invitation": invitation, "is_member": is_member})
    form = SignUpForm(request.POST or None, initial={"email": invitation.invitee if "@" in invitation.invitee else ""})
    if form.is_valid():
        return _accept_and_log_in(request, invitation, form.save(commit=False))
    return render(request, "registration/join.html", {"invitation": invitation, "form": form})


def _accept_and_log_in(request: HttpRequest, invitation: Invitation, user: User) -> HttpResponse:
    try:
        accounts.accept_invitation(invitation, user)
    except ApplicationError:
        # A GET of the invitation page shows the cause.
        return redirect(request.path)
    if not request.user.is_authenticated:
        login(request, user, backend="django.contrib.auth.backends.ModelBackend")
    role_label = invitation.get_role_display().lower()
    write_audit_log(invitation.client, user, f"Joined as {role_label}, by the invitation to {invitation}.")
    messages.success(request, f"Welcome to {invitation.client}.")
    return redirect("overview", invitation.client.slug)
