"""The permissions and invariants of team management and password reset tokens."""

import pytest
from django.contrib.auth.tokens import default_token_generator

from comordo.clients import accounts
from comordo.clients.accounts import AccountPermissionError
from comordo.clients.models import Role
from comordo.core.errors import ApplicationError


def test_role_is_owner_for_staff_and_none_for_non_members(shop, viewer, staff, outsider):
    assert [accounts.get_role(shop, user) for user in (viewer, staff, outsider)] == [Role.VIEWER, Role.OWNER, None]


def test_only_an_owner_can_manage_the_team(shop, owner, editor, viewer, outsider):
    invitation = accounts.find_invitation(accounts.create_invitation(shop, "Ann", Role.EDITOR, owner))
    membership = shop.memberships.get(user=viewer)
    for actor in (editor, outsider):
        with pytest.raises(AccountPermissionError):
            accounts.create_invitation(shop, "Bob", Role.VIEWER, actor)
        with pytest.raises(AccountPermissionError):
            accounts.withdraw_invitation(invitation, actor)
        with pytest.raises(AccountPermissionError):
            accounts.change_role(membership, Role.EDITOR, actor)
        with pytest.raises(AccountPermissionError):
            accounts.remove_member(membership, actor)
    assert (shop.invitations.get(), accounts.get_role(shop, viewer)) == (invitation, Role.VIEWER)


def test_member_can_leave_but_cannot_change_their_own_role(shop, viewer):
    membership = shop.memberships.get(user=viewer)
    with pytest.raises(AccountPermissionError):
        accounts.change_role(membership, Role.OWNER, viewer)
    accounts.remove_member(membership, viewer)
    assert not shop.memberships.exists()


def test_staff_cannot_demote_or_remove_the_last_owner(shop, owner, staff):
    membership = shop.memberships.get(user=owner)
    with pytest.raises(ApplicationError, match="only owner"):
        accounts.change_role(membership, Role.EDITOR, staff)
    with pytest.raises(ApplicationError, match="only owner"):
        accounts.remove_member(membership, staff)


def test_password_reset_token_requires_more_privileges_than_its_user(shop, viewer, owner, staff, admin_user):
    for user, actor in [(viewer, owner), (staff, staff), (admin_user, staff)]:
        with pytest.raises(AccountPermissionError):
            accounts.create_password_reset_token(user, actor)
    for user, actor in [(viewer, staff), (staff, admin_user)]:
        assert default_token_generator.check_token(user, accounts.create_password_reset_token(user, actor))
    assert shop.audit_log_entries.get().text == "Made a password reset link for north-viewer."
