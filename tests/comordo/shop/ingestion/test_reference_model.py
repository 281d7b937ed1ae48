"""Random files, API batches, resends, undos and erasures give the same shop as the reference model."""

import os
import random
import time
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from comordo.jobs.context import JobCancelled, JobContext
from comordo.shop.identity.lookup import AmbiguousIdentifierError
from comordo.workflows import imports, privacy
from tests.comordo.shop.ingestion.reference_model import Batch, Row, replay_log
from tests.support.ingestion import COUNT_KEYS, run_job_inline

SEED_COUNT = int(os.environ.get("SEEDS", "6"))
STEP_COUNT = 16
START = datetime(2025, 1, 1, 12, tzinfo=UTC)
PRODUCTS = {"SH-M": "shirt", "SH-L": "shirt", "MUG": "mug"}
CATALOGUE = "product_id,parent_id,sku,name,price\nm,shirt,SH-M,Shirt,5\nl,shirt,SH-L,Shirt,5\nmug,,MUG,Mug,5\n"
COLUMNS = ("type", "order_id", "timestamp", "customer_id", "email", "sku", "quantity", "price", "cancelled")


class CancellingContext(JobContext):
    def commit_result(self):
        raise JobCancelled


def generate_buyer(rng):
    person = rng.randrange(7)
    shop_id, email = f"c{person}", f"p{person}@example.com"
    return rng.choice(
        [
            *[(shop_id, email), (shop_id, None), (None, email), (None, None), ("0", email), ("0", None)],
            *[("999", email), ("999", email), ("999", None)],  # a placeholder from its fifth address
            *[(shop_id, "shop@example.com"), (None, "shop@example.com")],  # a placeholder from its fourth id
            (f"new{person}", email),  # registered again
        ]
    )


class Simulation:
    def __init__(self, driver, seed):
        self.driver = driver
        self.rng = random.Random(seed)
        # Each of these numbers is used for two orders.
        self.buyers = {(str(number), day): generate_buyer(self.rng) for number in range(7) for day in (0, 20)}
        self.buyers = {(number, day + int(number) * 40): buyer for (number, day), buyer in self.buyers.items()}
        self.log, self.files, self.batches = [], [], []
        self.undoable = None
        self.step = 0

    def generate_rows(self):
        rng, rows = self.rng, []
        permanent_model = replay_log([entry for entry in self.log if entry is not self.undoable])
        known_orders = {order for order, _, _ in permanent_model.list_purchases()}
        for (number, day), buyer in rng.sample(sorted(self.buyers.items(), key=str), rng.randint(2, 6)):
            if rng.random() < 0.07:
                rows.append(Row("cancel", number, day, buyer, "MUG", price=5))
                continue
            if rng.random() < 0.15 and buyer[0] is None and (buyer[1] or "").startswith("p"):
                buyer = self.buyers[number, day] = None, f"p{rng.randrange(7)}@example.com"  # a corrected address
            for sku in rng.sample(sorted(PRODUCTS), rng.randint(1, 2)):
                line = Row("purchase", number, day, buyer, sku, rng.choice([0, 1, 1, 2, 3]), rng.choice([5, 5, 8]))
                rows += [line] * rng.choice([1, 1, 1, 2])
            if rng.random() < 0.3 and (number, day) in known_orders:
                delay = rng.randint(2, 4)
                return_buyer = [buyer, (None, None), (None, "returns@example.com")][delay - 2]
                rows.append(Row("return", number, day + delay, return_buyer, rng.choice(sorted(PRODUCTS)), 1, delay))
        return rows

    def format_event(self, row):
        number = self.rng.choice(["", "#"]) + row.number
        timestamp = (START + timedelta(row.day)).isoformat()
        values = row.type.replace("cancel", "purchase"), number, timestamp, *row.buyer, row.sku, row.quantity, row.price
        return dict(zip(COLUMNS, [*values, row.type == "cancel"], strict=True))

    def write_file(self, rows):
        lines = [["" if value is None else str(value) for value in self.format_event(row).values()] for row in rows]
        path = self.driver.get_file_path("\n".join(map(",".join, [["event_type", *COLUMNS[1:]], *lines])))
        modified = time.time_ns() - imports.MTIME_LAG_MICROSECONDS * 1000
        os.utime(path, ns=(modified, modified))
        return path

    def load_file(self, path, batch):
        report = self.driver.import_files(path)
        assert report["read"] == len(batch.rows) == sum(report[name] for name in COUNT_KEYS[1:])
        assert report["stored"] >= 0 == report["rejected"]
        self.undoable = Batch(*batch)
        self.log.append(self.undoable)

    def post_rows(self, rows):
        self.driver.post_events(*map(self.format_event, rows))
        self.log.append(Batch(rows, self.step))

    def load_new_file(self):
        rows = self.generate_rows()
        self.files.append((self.write_file(rows), Batch(rows, self.step)))
        self.load_file(*self.files[-1])

    def reload_file(self):
        if self.files:
            self.load_file(*self.rng.choice(self.files))

    def post_new_batch(self):
        self.batches.append(self.generate_rows())
        self.post_rows(self.batches[-1])

    def resend_batch(self):
        if self.batches:
            self.post_rows(self.batches[-1])

    def kill_import(self):
        with pytest.raises(JobCancelled):
            self.driver.import_files(self.write_file(self.generate_rows()), context_class=CancellingContext)

    def undo_import(self):
        if self.undoable:
            self.driver.undo_last_import()
            self.log = [entry for entry in self.log if entry is not self.undoable]
            self.files = [file for file in self.files if file[1].exported_at != self.undoable.exported_at]
            self.undoable = None

    def erase_customer(self):
        model = replay_log(self.log)
        customers = {model.find_customer(line.buyer) for _, _, line in model.list_purchases()} - {None}
        if customers:
            customer = self.rng.choice(sorted(customers))
            run_job_inline(privacy.erase_customer_by_identifier(self.driver.client, customer).job)
            self.log.append(model.plan_erasure(customer))

    def run_step(self):
        self.step += 1
        actions = [self.load_new_file, self.post_new_batch, self.reload_file, self.resend_batch, self.undo_import]
        [action] = self.rng.choices([*actions, self.erase_customer, self.kill_import], [5, 5, 2, 1, 3, 1, 1])
        action()
        print(self.step, action.__name__, self.log[-1:])


def assert_matches_model(driver, model):
    expected_units, expected_spend = {"purchase": Counter(), "return": Counter()}, Counter()
    for event_type, sign, rows in (("purchase", 1, model.list_purchases()), ("return", -1, model.list_returns())):
        for _, sku, line in rows:
            customer = model.find_customer(line.buyer)
            expected_units[event_type][customer, PRODUCTS[sku]] += line.quantity
            expected_spend[customer] += sign * line.quantity * line.price
    assert driver.purchased_units == expected_units["purchase"]
    assert driver.get_event_units("return") == expected_units["return"]
    assert sum(driver.stats.revenue.values()) == pytest.approx(expected_spend.total())
    del expected_spend[None]
    assert driver.stats.customers == len(expected_spend)
    spend = dict(driver.client.customers.filter(interaction_count__gt=0).values_list("customer_id", "spend"))
    assert spend == pytest.approx(dict(expected_spend))


@pytest.mark.parametrize("seed", range(SEED_COUNT))
def test_customers_purchases_and_revenue_equal_the_reference_model(driver, seed, monkeypatch):
    monkeypatch.setattr(privacy, "truncate_wal", lambda: None)  # it cannot run inside the test's transaction
    driver.import_files(CATALOGUE)
    simulation = Simulation(driver, seed)
    for _ in range(STEP_COUNT):
        simulation.run_step()
        model = replay_log(simulation.log)
        assert_matches_model(driver, model)
    for placeholder in model.placeholders:
        with pytest.raises(AmbiguousIdentifierError):
            privacy.erase_customer_by_identifier(driver.client, placeholder)
    driver.assert_aggregates_match_recount()
