"""Removes the duplicates that appear when two products or two customers are merged."""

from itertools import groupby
from operator import attrgetter

import polars as pl

from comordo.clients.models import Client
from comordo.core.db import write_transaction
from comordo.shop import sql
from comordo.shop.ingestion.duplicate_key import build_key_columns, get_duplicate_key
from comordo.shop.ingestion.duplicates import DuplicateMatcher, Rows, group_rows
from comordo.shop.ingestion.rows import RowChanges, select_rows_by_key
from comordo.shop.queries.scan import scan_interactions
from comordo.shop.spool import Spool
from comordo.shop.times import LocalTimes
from comordo.shop.write_context import WriteContext

col = pl.col
get_source = attrgetter("as_of", "insert_import_id")


def remove_duplicates(client: Client, context: WriteContext) -> int:
    """Keep only the newest version of each interaction, and return how many rows were removed."""
    local_times, removed_count = LocalTimes(client), 0
    for key_groups in sql.iter_batches(_find_groups_with_several_sources(context), sql.BATCH_SIZE // 4):
        with write_transaction(context.client_id):
            rows = select_rows_by_key(context, [key for keys in key_groups for key in keys])
            groups = list(group_rows(rows, get_duplicate_key).values())
            matcher = DuplicateMatcher(context, local_times, groups)
            changes = RowChanges(removed={row.key: row for rows in groups for row in _list_old_rows(matcher, rows)})
            changes.save_changes(context)
        removed_count += len(changes.removed)
    return removed_count


def _find_groups_with_several_sources(context: WriteContext) -> list[list[int]]:
    """Return the rows' primary keys for each duplicate key that more than one file or batch has written."""
    # A placeholder's rows are not compared with those of other guests, with whom they never shared a key.
    key_columns = build_key_columns(pl.when(col("customer") > 0).then("customer").otherwise(-col("identity_id")))
    columns = ["id", "identity_id", "type", "order_key", "time", "event_id", "as_of", "insert_import_id"]
    groups: list[list[int]] = []
    with Spool(context.client_id) as spool:
        with sql.read_snapshot():
            for frame in scan_interactions(context, columns):
                spool.append_frame(frame.with_columns(**key_columns))
        for partition in spool.iter_partitions(col("product")):
            by_key = partition.group_by(*key_columns)
            sources = by_key.agg("id", source_count=pl.struct("as_of", "insert_import_id").hash().n_unique())
            groups += sources.filter(col("source_count") > 1)["id"].to_list()
    return groups


def _list_old_rows(matcher: DuplicateMatcher, rows: Rows) -> Rows:
    """Replay the sources of `rows` from the oldest, and return the rows that a later source replaces."""
    current: Rows = []
    for _, source_rows in groupby(sorted(rows, key=get_source), get_source):
        incoming = list(source_rows)
        replaced = {row for _, stored in matcher.match_rows(incoming, current) for row in stored}
        current = [row for row in current if row not in replaced] + incoming
    return list(set(rows) - set(current))
