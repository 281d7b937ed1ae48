"""Password changes, password resets and the login lockout."""

import re
from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.core.cache import cache
from django.test import Client as HttpClient
from django.utils import timezone

from comordo.clients.models import Role

OLD_PASSWORD, NEW_PASSWORD = "the old passphrase", "the new passphrase"
NEW_PASSWORD_DATA = {"new_password1": NEW_PASSWORD, "new_password2": NEW_PASSWORD}


@pytest.fixture
def account(shop, django_user_model):
    cache.clear()
    user = django_user_model.objects.create_user("ann", "ann@example.com", OLD_PASSWORD)
    shop.memberships.create(user=user, role=Role.VIEWER)
    return user


def log_in(password, username="ann", **request_options):
    """Return the status of a login attempt: 302 for success, 200 for a wrong password and 429 for a lockout."""
    return (
        HttpClient()
        .post("/accounts/login/", {"username": username, "password": password}, **request_options)
        .status_code
    )


def reset_password(reset_url):
    http_client = HttpClient()
    return http_client.post(
        http_client.get(reset_url, follow=True).request["PATH_INFO"], NEW_PASSWORD_DATA, follow=True
    ).text


def test_password_change_invalidates_other_sessions(client, account):
    other_session = HttpClient()
    other_session.force_login(account)
    client.force_login(account)
    assert "incorrectly" in client.post("/accounts/password/", NEW_PASSWORD_DATA | {"old_password": "wrong"}).text
    client.post("/accounts/password/", NEW_PASSWORD_DATA | {"old_password": OLD_PASSWORD})
    assert (client.get("/accounts/").status_code, other_session.get("/accounts/").status_code) == (200, 302)
    assert (log_in(OLD_PASSWORD), log_in(NEW_PASSWORD)) == (200, 302)


def test_email_change_requires_the_password(client, account):
    client.force_login(account)
    for password, email in [("wrong", "ann@example.com"), (OLD_PASSWORD, "new@example.com")]:
        client.post("/accounts/", {"email": "new@example.com", "password": password})
        account.refresh_from_db()
        assert account.email == email


def test_emailed_reset_link_works_once_and_does_not_reveal_accounts(client, account, settings, mailoutbox):
    settings.SENDS_EMAIL, settings.PUBLIC_URL = True, "https://comordo.example"
    for email in ["nobody@example.com", "Ann@example.com", "ann@example.com"]:
        assert "Check your inbox" in client.post("/accounts/reset/", {"email": email}, follow=True).text
    [mail] = mailoutbox
    reset_url = re.search(r"https://comordo.example(/\S+)", mail.body)[1]
    assert "Your password is changed" in reset_password(reset_url)
    assert "no longer works" in reset_password(reset_url)
    assert log_in(NEW_PASSWORD) == 302


def test_reset_page_refers_to_staff_without_a_mail_server(client, account, mailoutbox):
    assert "staff for a reset link" in client.post("/accounts/reset/", {"email": account.email}, follow=True).text
    assert mailoutbox == []


def test_staff_reset_link_sets_password_clears_lockout_and_is_logged(client, shop, account, staff):
    assert [log_in("wrong") for _ in range(5)][-1] == 429
    client.force_login(staff)
    assert client.get("/accounts/people/?q=ANN@").context["page"].rows == [account]
    reset_password(client.post(f"/accounts/people/{account.pk}/reset-link/").context["reset_url"])
    assert log_in(NEW_PASSWORD) == 302
    assert shop.audit_log_entries.get().text == "Made a password reset link for ann."


def test_reset_link_cannot_escalate_privileges(client, account, owner, staff, admin_user):
    for user, target, expected_status in [
        (owner, account, 403),
        (owner, staff, 403),
        (staff, admin_user, 403),
        (admin_user, staff, 200),
    ]:
        client.force_login(user)
        assert client.post(f"/accounts/people/{target.pk}/reset-link/").status_code == expected_status
    client.force_login(owner)
    assert client.get("/accounts/people/").status_code == 403


def test_five_failed_logins_lock_out_the_username_and_ip_for_15_minutes(client, account):
    assert [log_in("wrong") for _ in range(5)] == [200, 200, 200, 200, 429]
    assert "15 minutes" in client.post("/accounts/login/", {"username": "ann", "password": OLD_PASSWORD}).text
    assert log_in(OLD_PASSWORD, headers={"X-Forwarded-For": "192.0.2.9"}) == 429
    assert log_in("wrong", username="bob") == 200
    assert log_in(OLD_PASSWORD, REMOTE_ADDR="192.0.2.1") == 302
    assert "wrong" not in str(list(AccessAttempt.objects.values()))
    AccessAttempt.objects.update(attempt_time=timezone.now() - timedelta(minutes=16))
    assert log_in(OLD_PASSWORD) == 302


def test_lockout_behind_a_proxy_uses_the_last_forwarded_ip(account, settings):
    settings.PUBLIC_URL = "https://comordo.example"
    for host_number in range(5):
        log_in("wrong", headers={"X-Forwarded-For": f"198.51.100.{host_number}, 192.0.2.1"})
    assert log_in(OLD_PASSWORD, headers={"X-Forwarded-For": "192.0.2.1"}) == 429
    assert log_in(OLD_PASSWORD, headers={"X-Forwarded-For": "192.0.2.2"}) == 302
