"""Updates some products immediately, for API writes and manual merges."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from django.db.models import F

from comordo.clients.models import Client
from comordo.core.db import write_transaction
from comordo.shop import sql
from comordo.shop.catalogue.resolution import iter_record_aliases
from comordo.shop.catalogue.resolver import ProductResolver
from comordo.shop.catalogue.scope import ScopeChange, find_scope
from comordo.shop.catalogue.source_records import ProductUpdate
from comordo.shop.models import DatasetState, Product
from comordo.shop.write_context import WriteContext, get_dataset_state


def resolve_products(
    context: WriteContext,
    texts: Iterable[str] = (),
    *,
    product_pks: Sequence[int] = (),
    records: Mapping[int, ProductUpdate] | None = None,
    reference_pks: Sequence[int] = (),
) -> bool:
    """Resolve the given products, source records and references, and their dependents. Call it in a transaction.

    `texts` are the identifiers of the changed references. Returns whether interactions moved to another product, in
    which case the aggregates must be recomputed.
    """
    records = records or {}
    record_texts = {
        text for record in records.values() for text, _ in iter_record_aliases(record.key, record.identifiers)
    }
    scope = find_scope(context, ScopeChange(records.keys(), record_texts, reference_pks, set(texts), product_pks))
    resolver = ProductResolver(context, scope, list(records), reference_pks)
    change_set = resolver.plan_changes()
    change_set.apply_changes()
    increment_product_revisions(context.client_id, [product.pk for product in resolver.products.values()])
    if product_count_delta := change_set.product_count - resolver.initial_product_count:
        statement = "UPDATE shop_datasetstate SET product_count = product_count + %s WHERE client_id = %s"
        sql.execute_sql(statement, product_count_delta, context.client_id)
    if change_set.moved_references:
        DatasetState.across_clients.filter(client_id=context.client_id).update(
            history_version=F("history_version") + 1, dirty_count=F("dirty_count") + 1, needs_deduplication=True
        )
    return bool(change_set.moved_references)


def refresh_descriptions(context: WriteContext, product_pks: Collection[int]) -> None:
    """Recompute the derived columns of `product_pks`, whose identifiers are unchanged. Call it in a transaction."""
    ProductResolver(context, product_pks).plan_descriptions().apply_changes()
    increment_product_revisions(context.client_id, product_pks)


def refresh_descriptions_outside_lock(client: Client, product_pks: Collection[int]) -> None:
    """Like `refresh_descriptions`, but compute before the transaction, and inside it only after a concurrent write."""
    with sql.read_snapshot():
        initial_state = get_dataset_state(client)
        context = WriteContext(client.pk, initial_state.committed_import_id)
        change_set = ProductResolver(context, product_pks).plan_descriptions()
    with write_transaction(client.pk):
        committed_import_id = get_dataset_state(client).committed_import_id
        query = f"SELECT 1 FROM shop_product WHERE id {sql.IN_ARRAY} AND revision > %s AND {context.client_filter}"
        is_modified = sql.fetch_rows(query, sql.encode_array(product_pks), initial_state.catalogue_revision)
        if is_modified or committed_import_id != initial_state.committed_import_id:
            change_set = ProductResolver(WriteContext(client.pk, committed_import_id), product_pks).plan_descriptions()
        change_set.apply_changes()
        increment_product_revisions(client.pk, product_pks)


def refresh_descriptions_from_order_lines(context: WriteContext, reference_pks: Sequence[int]) -> None:
    """Refresh the products that take their name or price from order lines, after `reference_pks` were recounted."""
    for batch in sql.iter_batches(reference_pks, sql.BATCH_SIZE // 4):
        with write_transaction(context.client_id):
            rows = sql.fetch_rows(
                f"""SELECT DISTINCT p.id
                FROM shop_productreference r {sql.ORDERED_JOIN} shop_product p ON p.id = r.product_id
                WHERE r.id {sql.IN_ARRAY} AND r.insert_import_id <= %s AND {sql.match_client(context.client_id, "r")}
                AND (NOT p.is_listed OR p.name = '' OR p.price IS NULL)""",
                *(sql.encode_array(batch), context.visible_import_id),
            )
            if rows:
                refresh_descriptions(context, [pk for (pk,) in rows])


def set_never_recommend(product: Product, never_recommend: bool) -> None:
    """Save the owner's decision on `product`. Either value removes it from the list of suspected fees."""
    with write_transaction(product.client_id):
        product.client.products.filter(pk=product.pk).update(never_recommend=never_recommend)
        get_dataset_state(product.client).as_queryset().update(revision=F("revision") + 1)
        increment_product_revisions(product.client_id, [product.pk])
    product.never_recommend = never_recommend


def increment_product_revisions(client_id: int, product_pks: Collection[int]) -> None:
    """Give `product_pks` a new catalogue revision, so that processes with a cached catalogue read them again."""
    statement = "UPDATE shop_datasetstate SET catalogue_revision = catalogue_revision + 1 WHERE client_id = %s"
    sql.execute_sql(statement, client_id)
    sql.execute_sql(
        f"""UPDATE shop_product SET revision = (SELECT catalogue_revision FROM shop_datasetstate WHERE client_id = %s)
        WHERE id {sql.IN_ARRAY} AND {sql.match_client(client_id)}""",
        *(client_id, sql.encode_array(product_pks)),
    )
