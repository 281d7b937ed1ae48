"""Deletes row versions that can never be visible again: those of failed and undone imports, and replaced ones."""

import shutil

from django.db.models import F

from comordo.clients.models import Client
from comordo.core.db import delete_in_batches, write_transaction
from comordo.shop import spool, sql
from comordo.shop.catalogue import record_storage
from comordo.shop.ingestion.returns import link_all_returns
from comordo.shop.models import Import
from comordo.shop.write_context import WriteContext, get_dataset_state

VERSIONED_TABLES = (
    *("shop_interaction", "shop_order", "shop_customerattributes", "shop_customeralias", "shop_customeridentity"),
    *("shop_customer", "shop_productsourcerecord", "shop_productreference", "shop_productalias", "shop_product"),
)


def purge_invisible_rows(client: Client) -> None:
    """Delete the invisible rows and the spools of `client`, except what an undo of the latest import needs.

    Call it from one of the client's jobs, so that no import is under way. The next call resumes an interrupted one.
    """
    shutil.rmtree(spool.get_spool_directory(client.pk), ignore_errors=True)
    context = WriteContext(client.pk, get_dataset_state(client).committed_import_id)
    unpurged_imports = client.imports.filter(is_purged=False)
    uncommitted_imports = unpurged_imports.filter(pk__gt=context.committed_import_id)
    if uncommitted_imports.exists():
        _restore_replaced_rows(client, context)
        _delete_uncommitted_rows(context)
        delete_in_batches(client.rejected_rows.filter(source__status=Import.Status.LOADING))
        with write_transaction(client.pk):
            client.imports.filter(status=Import.Status.LOADING).delete()
            uncommitted_imports.update(is_purged=True)
    permanent_imports = unpurged_imports.filter(pk__lt=context.committed_import_id)
    if last_permanent_import := permanent_imports.first():
        query = f"SELECT id FROM shop_interaction WHERE delete_import_id BETWEEN 1 AND %s AND {context.client_filter}"
        replaced_rows = sql.fetch_rows(query, last_permanent_import.pk)
        sql.execute_many(f"DELETE FROM shop_interaction WHERE id = %s AND {context.client_filter}", replaced_rows)
        record_storage.compact_source_records(client.pk, last_permanent_import.pk)
        with write_transaction(client.pk):
            permanent_imports.update(is_purged=True)


def _restore_replaced_rows(client: Client, context: WriteContext) -> None:
    """Clear `delete_import_id` where it names an import that is not committed."""
    query = f"SELECT id FROM shop_interaction WHERE delete_import_id > %s AND {context.client_filter}"
    statement = f"UPDATE shop_interaction SET delete_import_id = NULL WHERE id = %s AND {context.client_filter}"
    sql.execute_many(statement, sql.fetch_rows(query, context.committed_import_id))
    # The API's returns may have taken their identity or price from an undone import's purchases.
    has_undone_import = client.imports.filter(is_purged=False, status=Import.Status.UNDONE).exists()
    if has_undone_import and link_all_returns(client, context):
        increments = {name: F(name) + 1 for name in ("dirty_count", "revision", "history_version")}
        with write_transaction(client.pk):
            get_dataset_state(client).as_queryset().update(**increments)


def _delete_uncommitted_rows(context: WriteContext) -> None:
    for table in VERSIONED_TABLES:
        query = f"SELECT id FROM {table} WHERE client_id = %s AND insert_import_id > %s"
        pks = sql.fetch_frame({"id": int}, query, context.client_id, context.committed_import_id)["id"]
        # The condition is repeated, since the API may detach a row from its import after the query.
        statement = f"DELETE FROM {table} WHERE id {sql.IN_ARRAY} AND insert_import_id > %s AND {context.client_filter}"
        for start in range(0, len(pks), sql.BATCH_SIZE):
            batch = pks[start : start + sql.BATCH_SIZE]
            with write_transaction(context.client_id):
                sql.execute_sql(statement, sql.encode_array(batch), context.committed_import_id)
