"""Manual merging of products that only order lines mention into other products."""

from difflib import SequenceMatcher

from django.db.models import F, QuerySet

from comordo.clients.models import Client
from comordo.core.db import write_transaction
from comordo.core.errors import ApplicationError
from comordo.jobs import kinds
from comordo.shop.catalogue import refresh
from comordo.shop.catalogue.source_records import normalize_title
from comordo.shop.models import Import, Product, ProductReference
from comordo.shop.queries.browse import search_products
from comordo.shop.write_context import WriteContext, get_dataset_state

MAX_SEARCH_WORDS = 3
MAX_MATCHES_PER_WORD = 100


def has_catalogue(client: Client) -> bool:
    """Return whether `client` has imported a catalogue. Without one, every product is unmatched."""
    return client.imports.filter(status=Import.Status.DONE, has_catalogue=True).exists()


def list_unmatched_products(client: Client) -> QuerySet[Product]:
    """Return the products of `client` that only order lines mention, best-sellers first."""
    return client.products.filter(is_listed=False).order_by("-purchase_count", "-pk")


def list_merged_references(client: Client) -> QuerySet[ProductReference]:
    """Return the references of `client` that were merged manually, newest first."""
    return client.references.exclude(merged_into="").select_related("product").order_by("-pk")


def suggest_merge_targets(source: Product, limit: int) -> list[Product]:
    """Return at most `limit` products with names similar to that of `source`, those in the catalogue first."""
    name = normalize_title(str(source))
    words = sorted((word for word in name.split() if len(word) > 2), key=len)[-MAX_SEARCH_WORDS:]
    candidates = {product for word in words for product in search_products(source.client, word)[:MAX_MATCHES_PER_WORD]}

    def get_rank(product: Product) -> tuple[bool, float, int]:
        similarity = SequenceMatcher(None, name[:200], normalize_title(str(product))[:200]).ratio()
        return product.is_listed, similarity, product.pk

    return sorted(candidates - {source}, key=get_rank, reverse=True)[:limit]


def merge_products(source: Product, target: Product) -> None:
    """Assign the past and future interactions of `source` to `target`."""
    if source.is_listed:
        raise ApplicationError(f"{source} is in the catalogue. Change it there instead.")
    if source == target:
        raise ApplicationError("Choose another product to merge it into.")
    with write_transaction(source.client_id):
        _set_merge_target(source.client, list(source.references.filter(merged_into="")), target.product_id)


def undo_merge(reference: ProductReference) -> None:
    """Undo the merge of `reference`. Lines that it deleted as duplicates return only with a new import."""
    with write_transaction(reference.client_id):
        merged_references = reference.client.references.filter(merged_into=reference.merged_into)
        _set_merge_target(reference.client, [other for other in merged_references if str(other) == str(reference)], "")


def _set_merge_target(client: Client, references: list[ProductReference], target_id: str) -> None:
    """Set `merged_into` of `references` to the product id `target_id`, or clear it, and resolve the products."""
    dataset_state = get_dataset_state(client)
    client.references.filter(pk__in=[reference.pk for reference in references]).update(merged_into=target_id)
    source_pks = [reference.product_id for reference in references if reference.product_id]
    context = WriteContext(client.pk, dataset_state.committed_import_id)
    refresh.resolve_products(context, [target_id, normalize_title(target_id)], product_pks=source_pks)
    dataset_state.as_queryset().update(revision=F("revision") + 1)
    kinds.RECOUNT.enqueue_once(client)
