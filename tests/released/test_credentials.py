"""Keys, customer tokens, invitations and recommendation ids that the release issued."""

from datetime import timedelta

import pytest

from comordo.clients.credentials import find_api_key
from tests.released.installation import EXPECTED

pytestmark = pytest.mark.xdist_group("released")

GARDEN = EXPECTED["garden"]


def test_public_key_accepts_a_released_token_only_for_its_customer_until_it_expires(upgraded_installation):
    api = upgraded_installation.create_api_client("garden", "public_key", Origin=GARDEN["origin"])
    query = {"token": GARDEN["customer_tokens"]["c001"], "n": 5, "preview": "true"}
    expected_items = GARDEN["responses"]["recommendations/for-you?customer=c001&n=5&preview=true"]["items"]
    assert api.get_recommended_ids(customer="c001", **query) == [item["product_id"] for item in expected_items]
    assert api.get("recommendations/for-you", customer="c002", status=403, **query)["code"] == "invalid_token"
    upgraded_installation.clock.shift(timedelta(days=30))
    assert api.get("recommendations/for-you", customer="c001", status=403, **query)["code"] == "invalid_token"


def test_invitation_link_opens(upgraded_installation, client):
    assert client.get(f"/accounts/join/{GARDEN['invitation_token']}/").status_code == 200


def test_released_recommendation_ids_earn_credit(upgraded_installation):
    api = upgraded_installation.create_api_client("garden")
    public_api = upgraded_installation.create_api_client("garden", "public_key", Origin=GARDEN["origin"])
    unclicked, clicked = GARDEN["unclicked_recommendation"], GARDEN["clicked_recommendation"]
    click = unclicked | {"type": "click", "token": GARDEN["customer_tokens"][unclicked["customer_id"]]}
    assert public_api.post("events", [click])["stored"] == 1
    purchases = [
        {"type": "purchase", "order_id": order_id, "price": price}
        | {name: recommendation[name] for name in ("customer_id", "product_id")}
        for recommendation, order_id, price in [(unclicked, "6001", 100), (clicked, "6002", 11)]
    ]
    assert api.post("events", purchases)["stored"] == 2
    totals = api.get("results", placement="campaign")["totals"]
    assert (totals["lists"], totals["clicks"], totals["orders"], totals["revenue"]) == (2, 2, 2, 111)


def test_experiment_keeps_its_variant_assignments_and_counts_new_purchases(upgraded_installation):
    api = upgraded_installation.create_api_client("garden")
    expected_sources = GARDEN["experiment_sources"]
    sources = {name: api.get("recommendations/for-you", customer=name)["source"] for name in expected_sources}
    assert sources == expected_sources
    customer = next(name for name, source in sources.items() if source == "popular")
    api.post("events", [{"type": "purchase", "customer_id": customer, "product_id": "bench", "price": 900}])
    (experiment,) = api.get("results")["experiments"]
    (recorded,) = GARDEN["responses"]["results?days=4&products=1000"]["experiments"]
    assert experiment["original"] == recorded["original"]
    assert experiment["challenger"]["customers"] == recorded["challenger"]["customers"]
    assert experiment["challenger"]["revenue"] == recorded["challenger"]["revenue"] + 900


def test_audit_log_and_visible_key_text_survive_the_upgrade(upgraded_installation):
    secret_key, public_key = find_api_key(GARDEN["secret_key"]), find_api_key(GARDEN["public_key"])
    assert (secret_key.visible_text, public_key.visible_text) == (GARDEN["secret_key"][:9], GARDEN["public_key"])
    first_entry = secret_key.client.audit_log_entries.last()
    assert (first_entry.actor, first_entry.text) == (f"API key {secret_key}", "Saved the placement for-you")
