"""A client's details, event weights, suspension, deletion, audit log and widget snippet."""

import pytest

from comordo.clients.credentials import create_api_key, find_api_key
from comordo.clients.models import ApiKey, Client
from comordo.core.errors import ApplicationError
from comordo.serving.placements import PlacementSettings, save_placement

SETTINGS_URL = "/clients/north/settings/"
DETAILS = {"name": "North", "time_zone": "UTC", "language": "en", "locale": "en-US"}


def test_details_are_normalized_saved_and_logged(client, shop, owner):
    client.force_login(owner)
    client.post(SETTINGS_URL, DETAILS)
    assert not shop.audit_log_entries.exists()
    shop.refresh_from_db()
    revision = shop.revision
    client.post(SETTINGS_URL, DETAILS | {"currency": "sek", "locale": "sv_se", "rate_limit": 1, "slug": "other"})
    shop.refresh_from_db()
    assert (shop.currency, shop.locale, shop.rate_limit, shop.slug) == ("SEK", "sv-SE", 10_000, "north")
    assert shop.revision == revision + 1
    audit_entry = shop.audit_log_entries.get()
    assert audit_entry.actor == "north-owner"
    assert audit_entry.text == "Changed the currency from nothing to “SEK”; locale from “en-US” to “sv-SE”."


def test_invalid_details_give_field_errors(client, shop, owner):
    client.force_login(owner)
    url_templates = [
        "https://a.example/",
        "javascript:{product_id}",
        "https://{product_id}/",
        "https://a.example/{product_id}/{x}",
    ]
    for field, value in [
        ("locale", "Swedish"),
        ("locale", ""),
        *(("product_url", url_template) for url_template in url_templates),
    ]:
        response = client.post(SETTINGS_URL, DETAILS | {field: value})
        assert list(response.context["form"].errors) == [field], value
    client.post(SETTINGS_URL, DETAILS | {"product_url": "http://localhost:3000/?p={product_id}"})
    shop.refresh_from_db()
    assert (shop.build_product_url("7"), shop.audit_log_entries.count()) == ("http://localhost:3000/?p=7", 1)


def test_only_non_empty_event_weights_are_saved(client, shop, owner):
    client.force_login(owner)
    for invalid_data in [{"view": "-1"}, {"view": "nan"}, {"purchase": "0"}]:
        assert client.post(SETTINGS_URL + "weights/", invalid_data).context["form"].errors
    client.post(SETTINGS_URL + "weights/", {"view": "0", "cart": "0.5", "click": ""})
    shop.refresh_from_db()
    assert shop.event_weights == {"view": 0, "cart": 0.5}
    client.post(SETTINGS_URL + "weights/", {"view": ""})
    shop.refresh_from_db()
    assert shop.event_weights == {}


def test_editor_can_read_settings_but_cannot_change_them_or_see_keys(client, editor):
    client.force_login(editor)
    for path in ["", "weights/", "team/"]:
        assert (client.get(SETTINGS_URL + path).status_code, client.post(SETTINGS_URL + path, DETAILS).status_code) == (
            200,
            403,
        )
    assert client.get(SETTINGS_URL + "keys/").status_code == 403
    for path in ["keys/new/", "keys/1/rotate/", "keys/1/revoke/", "keys/origins/", "keys/signing-secret/"]:
        assert client.post(SETTINGS_URL + path).status_code == 403
    for path in ["keys/signing-secret/rotate/", "team/1/role/", "team/1/remove/", "team/invitations/1/withdraw/"]:
        assert client.post(SETTINGS_URL + path).status_code == 403


def test_suspension_is_staff_only_and_blocks_members_and_keys(client, shop, owner, staff):
    key_text = create_api_key(shop, ApiKey.Kind.SECRET)
    client.force_login(owner)
    for path in ["service/", "service/suspend/", "service/resume/"]:
        assert client.post(SETTINGS_URL + path).status_code == 403
    client.force_login(staff)
    assert "Resume" in client.post(SETTINGS_URL + "service/suspend/", follow=True).text
    with pytest.raises(ApplicationError, match="suspended"):
        find_api_key(key_text)
    client.force_login(owner)
    for response in [client.get("/clients/north/"), client.post(SETTINGS_URL, DETAILS | {"name": "New"})]:
        assert response.status_code == 403
        assert "North is suspended" in response.text
    client.force_login(staff)
    client.post(SETTINGS_URL + "service/resume/")
    client.force_login(owner)
    assert client.get(SETTINGS_URL).status_code == 200
    assert find_api_key(key_text).client == shop


def test_audit_log_is_paginated_newest_first_and_scoped_to_the_client(client, shop, other_shop, viewer):
    for index in range(26):
        shop.audit_log_entries.create(actor="ann", text=f"<b>{index}")
    other_shop.audit_log_entries.create(actor="bob", text="Elsewhere")
    client.force_login(viewer)
    assert client.get(SETTINGS_URL + "changes/").context["page"].rows[0].text == "<b>25"
    last_page_response = client.get(SETTINGS_URL + "changes/?page=2")
    assert len(last_page_response.context["page"].rows) == 1
    assert "&lt;b&gt;0" in last_page_response.text


def test_snippet_uses_the_newest_public_key_and_escapes_its_options(client, shop, viewer, settings):
    settings.PUBLIC_URL = "https://comordo.example"
    client.force_login(viewer)
    shop.api_keys.all().delete()
    save_placement(shop, PlacementSettings(name="sidebar", kind="related"))
    assert "has no public key" in client.get(SETTINGS_URL + "widget/").text
    key_text = [create_api_key(shop, kind) for kind in (ApiKey.Kind.PUBLIC, ApiKey.Kind.PUBLIC, ApiKey.Kind.SECRET)][1]
    context = client.get(SETTINGS_URL + "widget/", {"placement": "sidebar", "heading": '"><b>', "n": "-3"}).context
    assert (
        context["script"]
        == f'<script async src="https://comordo.example/static/widget.js" data-key="{key_text}"></script>'
    )
    assert " ".join(context["element"].split()) == (
        '<comordo-recommendations placement="sidebar" product="PRODUCT_ID" heading="&quot;&gt;&lt;b&gt;" >'
        "</comordo-recommendations>"
    )


def test_deleting_a_client_requires_staff_and_its_slug(client, shop, other_shop, owner, staff):
    client.force_login(owner)
    assert client.post(SETTINGS_URL + "service/delete/", {"confirmation": "north"}).status_code == 403
    client.force_login(staff)
    assert (
        "Nothing was deleted"
        in client.post(SETTINGS_URL + "service/delete/", {"confirmation": "south"}, follow=True).text
    )
    assert Client.objects.count() == 2
    assert "Deleted North" in client.post(SETTINGS_URL + "service/delete/", {"confirmation": "north"}, follow=True).text
    assert Client.objects.get() == other_shop
