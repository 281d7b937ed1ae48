"""Invitations, roles and removing members."""

import pytest
from django.contrib.auth.models import User
from django.test import Client as HttpClient
from django.utils import timezone

from comordo.clients import accounts
from comordo.clients.models import Role
from comordo.core.errors import ApplicationError
from tests.support.installation import find_free_port

TEAM_URL = "/clients/north/settings/team/"
SIGN_UP_DATA = {"username": "ann", "password1": "a long passphrase", "password2": "a long passphrase"}


@pytest.fixture
def create_invitation_url(client, owner):
    client.force_login(owner)
    return lambda invitee="Ann", role=Role.EDITOR: client.post(TEAM_URL, {"invitee": invitee, "role": role}).context[
        "invitation_url"
    ]


def get_roles_by_username(shop):
    return dict(shop.memberships.values_list("user__username", "role"))


def test_invitation_creates_one_account_without_a_mail_server(shop, create_invitation_url, mailoutbox):
    invitation_url, invitee_client = create_invitation_url("ann@example.com"), HttpClient()
    assert "ann@example.com" in invitee_client.get(invitation_url).text
    assert (
        "too common"
        in invitee_client.post(invitation_url, SIGN_UP_DATA | {"password1": "password", "password2": "password"}).text
    )
    assert (
        "Welcome to North" in invitee_client.post(invitation_url, SIGN_UP_DATA | {"is_staff": "on"}, follow=True).text
    )
    assert HttpClient().post(invitation_url, SIGN_UP_DATA | {"username": "bob"}).status_code == 404
    assert get_roles_by_username(shop) == {"north-owner": Role.OWNER, "ann": Role.EDITOR}
    assert not User.objects.get(username="ann").is_staff
    assert mailoutbox == []


def test_existing_user_joins_by_post_and_their_username_cannot_be_reused(shop, create_invitation_url, outsider):
    invitation_url, invitee_client = create_invitation_url(role=Role.VIEWER), HttpClient()
    assert "already exists" in invitee_client.post(invitation_url, SIGN_UP_DATA | {"username": "South-Owner"}).text
    invitee_client.force_login(outsider)
    invitee_client.get(invitation_url)
    assert "south-owner" not in get_roles_by_username(shop)
    invitee_client.post(invitation_url)
    assert get_roles_by_username(shop)["south-owner"] == Role.VIEWER


def test_existing_member_keeps_their_role_and_does_not_consume_the_invitation(client, shop, create_invitation_url):
    assert "already in the team" in client.post(create_invitation_url(role=Role.VIEWER), follow=True).text
    assert get_roles_by_username(shop) == {"north-owner": Role.OWNER}
    assert shop.invitations.exists()


def test_expired_withdrawn_or_replaced_invitation_is_not_found(client, shop, create_invitation_url):
    replaced, valid, withdrawn, expired = map(create_invitation_url, ["Ann", "ann", "Bob", "Cy"])
    client.post(f"{TEAM_URL}invitations/{shop.invitations.get(invitee='Bob').pk}/withdraw/")
    shop.invitations.filter(invitee="Cy").update(expires_at=timezone.now())
    assert [
        HttpClient().get(invitation_url).status_code for invitation_url in (replaced, withdrawn, expired, valid)
    ] == [404, 404, 404, 200]


def test_concurrently_accepted_invitation_creates_only_the_first_account(shop, owner):
    token = accounts.create_invitation(shop, "Ann", Role.EDITOR, owner)
    first_instance, second_instance = accounts.find_invitation(token), accounts.find_invitation(token)
    accounts.accept_invitation(first_instance, User(username="ann"))
    with pytest.raises(ApplicationError):
        accounts.accept_invitation(second_instance, User(username="bob"))
    assert not User.objects.filter(username="bob").exists()


def test_invitation_is_emailed_and_its_link_is_shown_if_sending_fails(
    client, create_invitation_url, settings, mailoutbox
):
    settings.SENDS_EMAIL = True
    create_invitation_url("Just a name")
    invitation_url = create_invitation_url("ann@example.com")
    [mail] = mailoutbox
    assert (mail.to, invitation_url in mail.body) == (["ann@example.com"], True)
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", find_free_port()
    response = client.post(TEAM_URL, {"invitee": "bob@example.com", "role": Role.VIEWER})
    assert "could not be sent" in response.text
    assert response.context["invitation_url"] in response.text


def test_last_active_owner_cannot_be_demoted_removed_or_leave(client, shop, owner):
    shop.memberships.create(user=User.objects.create_user("inactive", is_active=False), role=Role.OWNER)
    client.force_login(owner)
    membership_pk = shop.memberships.get(user=owner).pk
    for url in [
        f"{TEAM_URL}{membership_pk}/role/",
        f"{TEAM_URL}{membership_pk}/remove/",
        f"/accounts/memberships/{membership_pk}/leave/",
    ]:
        assert "is the only owner" in client.post(url, {"role": Role.EDITOR}, follow=True).text
    assert get_roles_by_username(shop)["north-owner"] == Role.OWNER


@pytest.mark.parametrize(("action", "expected_role"), [("role", Role.VIEWER), ("remove", None)])
def test_demoting_or_removing_an_owner_deletes_their_invitations(
    client, shop, owner, editor, create_invitation_url, action, expected_role
):
    invitation_url = create_invitation_url(role=Role.OWNER)
    client.post(f"{TEAM_URL}{shop.memberships.get(user=editor).pk}/role/", {"role": Role.OWNER})
    response = client.post(
        f"{TEAM_URL}{shop.memberships.get(user=owner).pk}/{action}/", {"role": Role.VIEWER}, follow=True
    )
    assert response.status_code == 200
    assert get_roles_by_username(shop).get("north-owner") == expected_role
    assert HttpClient().get(invitation_url).status_code == 404


def test_viewer_can_delete_only_their_own_membership(client, shop, viewer, editor):
    client.force_login(viewer)
    for user in (editor, viewer):
        client.post(f"/accounts/memberships/{shop.memberships.get(user=user).pk}/leave/")
    assert get_roles_by_username(shop) == {"north-editor": Role.EDITOR}
