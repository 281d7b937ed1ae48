"""Parity of the bulk registration of orders with the general matching."""

from datetime import UTC, datetime
from random import Random

import pytest

from comordo.shop.ingestion import batch
from tests.support.ingestion import get_report_counts

HEADER = "order_id,order_alias,customer_id,product_id,quantity,price,date,status\n"


def generate_file(random):
    lines = []
    for _ in range(25):
        number = random.randrange(40)
        order_id = random.choice([f"{number}"] * 6 + [f"#{number}", f"id{number}"])
        alias = f"id{number}" if number % 2 and random.random() < 0.8 else ""
        customer = f"c{number % 7 if random.random() < 0.9 else 9}"
        date = f"2026-{1 if random.random() < 0.9 else 2:02}-15 10:{number:02}"
        quantity, status = random.choice([(1, "")] * 8 + [(2, ""), (-1, ""), (1, "cancelled")])
        lines.append(f"{order_id},{alias},{customer},p{random.randrange(3)},{quantity},5,{date},{status}\n")
    return HEADER + "".join(lines)


@pytest.mark.parametrize("seed", range(3))
def test_bulk_registration_changes_no_result(driver, other_driver, monkeypatch, seed):
    random = Random(seed)
    files = [generate_file(random) for _ in range(3)]
    register_in_bulk, bulk_keys = batch.register_unambiguous_orders, []

    def record_keys(*arguments):
        keys = register_in_bulk(*arguments)
        bulk_keys.extend(filter(None, keys))
        return keys

    def load_files(driver, register_orders):
        monkeypatch.setattr(batch, "register_unambiguous_orders", register_orders)
        for day, text in enumerate([files[0], *files, *files[1:]], start=1):
            report = driver.import_files(text, exported_at=datetime(2026, 3, day, tzinfo=UTC))
            yield get_report_counts(report), driver.purchased_units, driver.aggregates, driver.client.orders.count()

    expected = list(load_files(other_driver, lambda context, mentions, confirmed: [None] * mentions.height))
    assert list(load_files(driver, record_keys)) == expected
    assert len(bulk_keys) > len(set(bulk_keys)) > 0  # both new and stored orders
