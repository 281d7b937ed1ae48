"""The upgrade separates the customers that the release merged, and loading the files again completes the repair."""

from datetime import UTC, datetime

import pytest

from comordo.clients.models import Client
from tests.released.installation import SOURCE_DIRECTORY
from tests.support.ingestion import IngestionDriver

pytestmark = pytest.mark.xdist_group("released")


@pytest.fixture
def till(upgraded_installation, tmp_path):
    return IngestionDriver(Client.objects.get(slug="merged"), tmp_path)


def get_buyers(till):
    """Return the customer by order number, since order N is the only one for product pN."""
    return {int(product[1:]): customer for customer, product in till.purchased_units if product[1:].isdecimal()}


def test_merged_customers_are_separated(till):
    buyers = get_buyers(till)
    assert [buyers[number] for number in range(120, 128)] == [*map(str, range(601, 607)), "701", "702"]
    assert {buyers[number] for number in (*range(101, 120), 201, 202, 203)} == {None}
    assert [buyers[number] for number in (128, 129, 204, 130, 131, 205)] == ["801"] * 3 + ["802"] * 2 + ["803"]
    assert till.find_customer("twice@example.com") == till.find_customer("702")
    assert till.find_customer("visitor-anna") == till.find_customer("801")
    assert [till.find_customer(text) for text in ("0", "guest", "999", "noemail@shop.example", "n/a")] == [None] * 5


def test_loading_the_files_again_restores_the_buyers_and_corrects_the_amounts(till, upgraded_installation):
    upgraded_installation.run_command("stats", "merged")
    old_revenue = sum(till.stats.revenue.values())
    till.import_files(
        *sorted((SOURCE_DIRECTORY / "merged").glob("*.csv")), exported_at=datetime(2001, 1, 1, tzinfo=UTC)
    )
    buyers = get_buyers(till)
    assert len({buyers[number] for number in range(101, 120)} - {None}) == 18
    assert (till.stats.purchases, sum(till.stats.revenue.values())) == (39, old_revenue - 113 + 70)
    assert list(till.get_event_units("return")) == [("802", "p130")]
    till.assert_aggregates_match_recount()
