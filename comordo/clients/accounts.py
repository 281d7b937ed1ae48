"""User accounts: the initial login, password reset tokens, and a client's roles, members and invitations."""

import secrets
from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.contrib.auth.models import User
from django.contrib.auth.tokens import default_token_generator
from django.db.models import Q, QuerySet
from django.utils import timezone

from comordo.clients.audit import write_audit_log
from comordo.clients.credentials import hash_secret
from comordo.clients.models import Client, Invitation, Membership, Role
from comordo.core.db import write_transaction
from comordo.core.errors import ApplicationError

INITIAL_USERNAME = "admin"
INVITATION_LIFETIME_DAYS = 7


class AccountPermissionError(ApplicationError):
    """The acting user may not make this change to an account or a team."""


@dataclass(frozen=True)
class InitialLogin:
    username: str
    password: str


def get_or_create_initial_login() -> InitialLogin | None:
    """Create the first staff user if there is none. Return that login, or None once its password has been changed."""
    password_path = settings.HOME / "first-password"
    with write_transaction():
        if not User.objects.filter(Q(is_staff=True) | Q(username=INITIAL_USERNAME)).exists():
            password_path.touch(mode=0o600)
            password_path.write_text(secrets.token_hex(8))
            User.objects.create_superuser(INITIAL_USERNAME, password=password_path.read_text())
    user = User.objects.filter(username=INITIAL_USERNAME).first()
    if user and password_path.exists() and user.check_password(password := password_path.read_text()):
        return InitialLogin(INITIAL_USERNAME, password)
    password_path.unlink(missing_ok=True)
    return None


def create_password_reset_token(user: User, actor: User) -> str:
    """Return a password reset token for `user`, and log that in each of their clients.

    `actor` must be staff, and a superuser if `user` is staff or a superuser. An owner does not qualify: the account may
    belong to other clients, now or later, and the token would give the owner access to those.
    """
    if not actor.is_staff:
        raise AccountPermissionError("Only staff can make a password reset link.")
    if (user.is_staff or user.is_superuser) and not actor.is_superuser:
        raise AccountPermissionError("Only a superuser can make a password reset link for staff.")
    for client in Client.objects.filter(memberships__user=user):
        write_audit_log(client, actor, f"Made a password reset link for {user}.")
    return default_token_generator.make_token(user)


def get_role(client: Client, user: User) -> Role | None:
    """Return the role of `user` in `client`, or None if they are not a member. Staff have the owner role everywhere."""
    if user.is_staff:
        return Role.OWNER
    membership = client.memberships.filter(user=user).first()
    return Role(membership.role) if membership else None


def create_invitation(client: Client, invitee: str, role: Role, invited_by: User) -> str:
    """Create an invitation, replacing any other for `invitee`, and return its token, which is not stored."""
    _check_is_owner(client, invited_by)
    token = secrets.token_urlsafe(32)
    now = timezone.now()
    with write_transaction(client.pk):
        client.invitations.filter(Q(expires_at__lte=now) | Q(invitee__iexact=invitee)).delete()
        client.invitations.create(
            invitee=invitee,
            role=role,
            invited_by=invited_by,
            digest=hash_secret(token),
            expires_at=now + timedelta(days=INVITATION_LIFETIME_DAYS),
        )
    return token


def find_invitation(token: str) -> Invitation | None:
    """Return the valid invitation for `token`, or None."""
    return _get_valid_invitations().select_related("client", "invited_by").filter(digest=hash_secret(token)).first()


def accept_invitation(invitation: Invitation, user: User) -> None:
    """Make `user` a member and delete `invitation`. An unsaved `user` is saved only if that succeeds."""
    client = invitation.client
    with write_transaction(client.pk):
        if user.pk and client.memberships.filter(user=user).exists():
            raise ApplicationError(f"You are already in the team of {client}.")
        if not _get_valid_invitations().filter(pk=invitation.pk).delete()[0]:
            raise ApplicationError("This invitation has just been used or withdrawn.")
        if user.pk is None:
            user.save()
        client.memberships.create(user=user, role=invitation.role)


def withdraw_invitation(invitation: Invitation, actor: User) -> None:
    """Delete `invitation`. `actor` must be an owner."""
    _check_is_owner(invitation.client, actor)
    with write_transaction(invitation.client_id):
        invitation.delete()


def change_role(membership: Membership, role: Role, actor: User) -> None:
    """Give `membership` the new `role`. `actor` must be an owner, and the client must keep an owner."""
    _check_is_owner(membership.client, actor)
    with write_transaction(membership.client_id):
        if role != Role.OWNER:
            _prepare_demotion(membership)
        membership.role = role
        membership.save(update_fields=["role"])


def remove_member(membership: Membership, actor: User) -> None:
    """Delete `membership`. `actor` must be that member or an owner, and the client must keep an owner."""
    if actor.pk != membership.user_id:
        _check_is_owner(membership.client, actor)
    with write_transaction(membership.client_id):
        _prepare_demotion(membership)
        membership.delete()


def _check_is_owner(client: Client, actor: User) -> None:
    if get_role(client, actor) != Role.OWNER:
        raise AccountPermissionError(f"Only an owner can manage the team of {client}.")


def _prepare_demotion(membership: Membership) -> None:
    """Reject demoting the last owner, and delete the member's invitations, with which they could regain access."""
    client = membership.client
    owners = client.memberships.select_for_update().filter(role=Role.OWNER, user__is_active=True)
    if [owner.pk for owner in owners] == [membership.pk]:
        raise ApplicationError(f"{membership.user} is the only owner of {client}. Make someone else an owner first.")
    client.invitations.filter(invited_by=membership.user).delete()


def _get_valid_invitations() -> QuerySet[Invitation]:
    return Invitation.across_clients.filter(expires_at__gt=timezone.now(), invited_by__is_active=True)
