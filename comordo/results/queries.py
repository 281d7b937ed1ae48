"""The raw SQL of the results app. A `+ 0` after a column stops the planner from using that column's index."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import orjson

from comordo.results.attribution.sales import InteractionRecord
from comordo.results.deltas import ALL_PRODUCTS, METRIC_FIELDS, MetricDelta
from comordo.results.models import DailyMetrics, DailyPlacementMetrics, DailyProductMetrics
from comordo.shop import sql
from comordo.shop.identity.identifiers import Identifier
from comordo.shop.ingestion.rows import IS_VISIBLE, PURCHASE, RETURN, get_customer_identities
from comordo.shop.models import DatasetState
from comordo.shop.write_context import WriteContext

GUESTS = 0  # the customer key that stands for all guests

Exposure = tuple[int, int, str, int, int]  # experiment id, identifier kind, identifier, variant, time

_RECORD_COLUMNS = """i.type, r.product_id, i.order_key, i.time, i.quantity,
    i.price, i.recommendation_id, i.as_of, COALESCE(i.currency, ''), i.insert_import_id"""
_JOIN_REFERENCE = f"{sql.ORDERED_JOIN} shop_productreference r ON r.id = i.reference_id"
_HAS_RECOMMENDATION_ID = "i.client_id = %s AND i.recommendation_id IS NOT NULL AND i.time >= %s"


class AssignmentOutcome(NamedTuple):
    """New values for the derived columns of one `ExperimentAssignment`. The defaults are those of a new row."""

    assignment_id: int
    customer: int = 0
    source_version: int = 0
    is_counted: bool = True
    has_purchased: bool = False
    revenue: float = 0


@dataclass(frozen=True)
class AttributionQueries:
    """Reads one client's interactions and assignments for a roll-up, as of `dataset_state`."""

    dataset_state: DatasetState
    settings_version: int

    @property
    def version_offset(self) -> int:
        """Added to a customer's revision, it gives a source version that changes whenever their attribution may."""
        return self.dataset_state.history_version + self.settings_version

    def get_attributable_customers(self, min_time: int) -> dict[int, int]:
        """Return the source version of each customer who sent a recommendation id from `min_time` on, latest first."""
        rows = sql.fetch_rows(
            f"""SELECT c.id, c.revision FROM
            (SELECT i.identity_id + 0 AS identity_id, MAX(i.time) AS time
                FROM shop_interaction i WHERE {_HAS_RECOMMENDATION_ID} GROUP BY 1) e
            LEFT JOIN shop_customeridentity d ON d.id = e.identity_id LEFT JOIN shop_customer c ON c.id = d.customer_id
            ORDER BY e.time DESC""",
            *(self.dataset_state.client_id, min_time),
        )
        guest_revision = self.dataset_state.revision
        return {pk or GUESTS: self.version_offset + (revision if pk else guest_revision) for pk, revision in rows}

    def fetch_customer_records(self, customers: Collection[int]) -> dict[int, list[InteractionRecord]]:
        """Return the purchases, returns and events with a recommendation id of each of `customers`."""
        rows = sql.fetch_rows(
            f"""SELECT d.customer_id, {_RECORD_COLUMNS} FROM shop_customeridentity d
            {sql.ORDERED_JOIN} shop_interaction i ON i.client_id = %s AND i.identity_id = d.id {_JOIN_REFERENCE}
            WHERE d.customer_id {sql.IN_ARRAY} AND {IS_VISIBLE} AND i.time > 0
            AND (i.type IN ({PURCHASE}, {RETURN}) OR i.recommendation_id IS NOT NULL)""",
            *(self.dataset_state.client_id, sql.encode_array(customers), *self._visibility_parameters),
        )
        records_by_customer = defaultdict(list)
        for customer, *values in rows:
            records_by_customer[customer].append(InteractionRecord(*values))
        return records_by_customer

    def fetch_guest_records(self, min_time: int) -> list[InteractionRecord]:
        """Return the guests' events with a recommendation id from `min_time` on, and the returns of those orders."""
        write_context = WriteContext(self.dataset_state.client_id, self.dataset_state.committed_import_id)
        identities = sql.encode_array(get_customer_identities(write_context, {GUESTS}))
        records = self._fetch_records(
            f"{_HAS_RECOMMENDATION_ID} AND i.identity_id + 0 {sql.IN_ARRAY} AND i.type != {RETURN}",
            *(min_time, identities),
        )
        return records + self._fetch_records(
            f"i.client_id = %s AND i.identity_id {sql.IN_ARRAY} AND i.order_key {sql.IN_ARRAY} AND i.type = {RETURN}",
            *(identities, sql.encode_array({record.order_key for record in records} - {0})),
        )

    @cached_property
    def merged_products(self) -> dict[int, list[int]]:
        """By product key, the retired products merged into it. Recommendation ids from before the merge hold those."""
        merged_products = defaultdict(list)
        for product, retired_product in sql.fetch_rows(
            f"""SELECT a.product_id, p.id FROM shop_product p
            {sql.ORDERED_JOIN} shop_productalias a ON a.client_id = p.client_id AND a.text = p.product_id
            WHERE p.client_id = %s AND p.is_retired AND a.product_id != p.id""",
            self.dataset_state.client_id,
        ):
            merged_products[product].append(retired_product)
        return merged_products

    def fetch_stale_assignments(self, experiment_id: int) -> list[tuple[int, int, int | None]]:
        """Return (assignment id, stored customer, current customer) where the customer or their history changed."""
        return sql.fetch_rows(
            """SELECT e.id, e.customer, c.id FROM results_experimentassignment e
            LEFT JOIN shop_customeralias a ON a.client_id = e.client_id
                AND a.text = e.identifier AND a.kind = e.identifier_kind AND a.insert_import_id <= %s
            LEFT JOIN shop_customer c ON c.id = a.customer_id
            WHERE e.client_id + 0 = %s AND e.experiment_id = %s
            AND (e.customer != COALESCE(c.id, 0) OR e.source_version != c.revision + %s)""",
            *(self.dataset_state.committed_import_id, self.dataset_state.client_id, experiment_id, self.version_offset),
        )

    def fetch_assignments(self, experiment_id: int, customers: Sequence[int]) -> dict[int, list[list[int]]]:
        """Return [exposure time, assignment id, customer revision] for each assignment, by customer."""
        assignments_by_customer = defaultdict(list)
        for customer, *assignment in sql.fetch_rows(
            f"""SELECT c.id, e.exposure_time, e.id, c.revision FROM shop_customer c
            {sql.ORDERED_JOIN} shop_customeralias a ON a.customer_id = c.id AND a.insert_import_id <= %s
            {sql.ORDERED_JOIN} results_experimentassignment e
                ON e.experiment_id = %s AND e.identifier = a.text AND e.identifier_kind = a.kind
            WHERE c.client_id + 0 = %s AND c.id {sql.IN_ARRAY}""",
            *(self.dataset_state.committed_import_id, experiment_id),
            *(self.dataset_state.client_id, sql.encode_array(customers)),
        ):
            assignments_by_customer[customer].append(assignment)
        return assignments_by_customer

    def _fetch_records(self, condition: str, *parameters: object) -> list[InteractionRecord]:
        """Return the visible interactions that meet `condition`, whose first placeholder is the client's id."""
        query = f"SELECT {_RECORD_COLUMNS} FROM shop_interaction i {_JOIN_REFERENCE} WHERE {condition} AND {IS_VISIBLE}"
        rows = sql.fetch_rows(query, self.dataset_state.client_id, *parameters, *self._visibility_parameters)
        return list(map(InteractionRecord._make, rows))

    @property
    def _visibility_parameters(self) -> tuple[int, int]:
        """The values of the two placeholders in `IS_VISIBLE`."""
        return self.dataset_state.committed_import_id, self.dataset_state.committed_import_id


def fetch_identifiers(client_id: int, customers: Collection[int]) -> list[Identifier]:
    """Return every identifier of `customers`, including those of uncommitted imports."""
    query = f"SELECT kind, text FROM shop_customeralias WHERE customer_id {sql.IN_ARRAY} AND client_id + 0 = %s"
    return sql.fetch_rows(query, sql.encode_array(customers), client_id)


def apply_deltas(client_id: int, deltas: list[MetricDelta]) -> None:
    """Add `deltas` to the client's daily metrics, creating missing rows. Call it inside a write transaction."""
    placement_rows = [(client_id, *delta[:2], *delta[3:]) for delta in deltas if delta.product == ALL_PRODUCTS]
    _upsert_metrics(DailyPlacementMetrics, ("client_id", "day", "placement"), placement_rows)
    product_rows = [(client_id, *delta) for delta in deltas if delta.product != ALL_PRODUCTS]
    _upsert_metrics(DailyProductMetrics, ("client_id", "day", "placement", "product"), product_rows)


def insert_attributions(client_id: int, attributions: Iterable[tuple[int, int, list[MetricDelta]]]) -> None:
    """Insert a `CustomerAttribution` for each (customer, source version, deltas) in `attributions`."""
    rows = [
        (customer, source_version, orjson.dumps(deltas, default=tuple).decode())
        for customer, source_version, deltas in attributions
    ]
    sql.insert_rows(
        "results_customerattribution", ["customer", "source_version", "metric_deltas"], rows, client_id=client_id
    )


def insert_assignments(client_id: int, exposures: Iterable[Exposure]) -> None:
    """Insert an `ExperimentAssignment` for each of `exposures`, unless its identifier already has one."""
    sql.execute_many(
        """INSERT INTO results_experimentassignment
        (client_id, experiment_id, identifier_kind, identifier, variant, exposure_time)
        VALUES (%s, %s, %s, %s, %s, %s) ON CONFLICT DO NOTHING""",
        [(client_id, *exposure) for exposure in exposures],
    )


def update_outcomes(client_id: int, outcomes: Iterable[AssignmentOutcome]) -> None:
    """Write `outcomes` to their assignments."""
    sql.execute_many(
        """UPDATE results_experimentassignment
        SET customer = %s, source_version = %s, is_counted = %s, has_purchased = %s, revenue = %s
        WHERE id = %s AND client_id + 0 = %s""",
        [(*outcome[1:], outcome.assignment_id, client_id) for outcome in outcomes],
    )


def _upsert_metrics(
    model: type[DailyMetrics], key_columns: tuple[str, ...], rows: Sequence[Sequence[int | str]]
) -> None:
    """Insert or increment `rows`, each of which has `key_columns`, then `METRIC_FIELDS`, then the currency."""
    table, columns = model._meta.db_table, (*key_columns, *METRIC_FIELDS, "currency")
    increments = ", ".join(f"{column} = {table}.{column} + excluded.{column}" for column in METRIC_FIELDS)
    sql.execute_many(
        f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join(['%s'] * len(columns))})"
        f" ON CONFLICT ({', '.join(key_columns)}, currency) DO UPDATE SET {increments}",
        rows,
    )
