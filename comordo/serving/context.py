"""What a process keeps in memory to serve a client. One small query per request checks that it is still current."""

import logging
import math
import time
from dataclasses import dataclass, field, replace
from datetime import date, datetime

from comordo.clients.models import Client
from comordo.serving.catalogue_index import NO_ITEMS, CatalogueIndex
from comordo.serving.compiled_placement import CompiledPlacement, compile_placement
from comordo.serving.placements import PlacementSettings, get_serving_settings
from comordo.serving.process_cache import process_cache
from comordo.serving.queries import Revisions, read_revisions
from comordo.serving.reasons import Reason, resolve_reason_templates
from comordo.serving.rules import RULES_ADAPTER, Rule
from comordo.shop import sql, times
from comordo.shop.queries.catalogue import read_catalogue
from comordo.training.bundle import ModelBundle
from comordo.training.models import ModelVersion

RETRY_SECONDS = 10  # delay before a model version that failed to load is tried again
MAX_LIVE_SALES_PRODUCTS = 3_000  # An untrained shop up to this size reloads its purchase counts after every event.

logger = logging.getLogger(__name__)


@dataclass(eq=False)
class ServingContext:
    """A client's model, catalogue, placements and shop-wide settings, as of `revisions`."""

    client: Client
    revisions: Revisions
    model_bundle: ModelBundle | None
    catalogue: CatalogueIndex
    placements: dict[str, PlacementSettings]
    shop_rules: tuple[Rule, ...]
    reason_templates: dict[Reason, str]
    expires_at: float  # on the monotonic clock
    _compiled_placements: dict[str, tuple[date, CompiledPlacement]] = field(default_factory=dict)

    @property
    def model_version(self) -> ModelVersion | None:
        return self.model_bundle.version if self.model_bundle else None

    @property
    def tracks_live_sales(self) -> bool:
        return not self.model_bundle and self.catalogue.size <= MAX_LIVE_SALES_PRODUCTS

    @property
    def today(self) -> date:
        return datetime.now(self.client.zone).date()

    def is_current(self, revisions: Revisions | None) -> bool:
        """Return whether the context can serve requests when the database is at `revisions`."""
        if revisions is None or revisions[:3] != self.revisions[:3] or time.monotonic() > self.expires_at:
            return False
        if times.get_current_time() >= self.catalogue.prices_expire_at:
            return False
        return revisions.dataset == self.revisions.dataset or not self.tracks_live_sales

    def get_placement(self, name: str) -> CompiledPlacement | None:
        """Return the placement `name` compiled with today's rules, or None if the client has no such placement."""
        today = self.today
        compiled_on, placement = self._compiled_placements.get(name, (None, None))
        if compiled_on != today and name in self.placements:
            placement = self.compile_placement(self.placements[name])
            self._compiled_placements[name] = today, placement
        return placement

    def compile_placement(self, settings: PlacementSettings) -> CompiledPlacement:
        """Return `settings`, which need not be saved, compiled with today's rules."""
        return compile_placement(self.catalogue, self.model_bundle, settings, self.shop_rules, self.today)


def get_serving_context(client_id: int, revisions: Revisions | None = None) -> ServingContext:
    """Return the client's current context. Pass `revisions` if they were just read, to save a query.

    Raises `Client.DoesNotExist` if the client has been deleted.
    """
    context = process_cache.serving_contexts.get(client_id)
    if context is None or not context.is_current(revisions or read_revisions(client_id)):
        with process_cache.get_lock(client_id):
            context = process_cache.serving_contexts.get(client_id)
            if context is None or not context.is_current(read_revisions(client_id)):
                context = _load_context(client_id, context)
                process_cache.store_serving_context(client_id, context)
    return context


def clear_process_cache() -> None:
    """Drop every cached serving context and API key."""
    process_cache.clear_entries()


def _load_context(client_id: int, previous: ServingContext | None) -> ServingContext:
    """Return a current context, reading only what has changed since `previous`."""
    with sql.read_snapshot():
        revisions = read_revisions(client_id)
        if revisions is None:
            raise Client.DoesNotExist
        if previous and previous.revisions.client == revisions.client and time.monotonic() <= previous.expires_at:
            catalogue = _load_catalogue(previous.client, previous.model_bundle, revisions, previous)
            return replace(previous, revisions=revisions, catalogue=catalogue, _compiled_placements={})
        client = Client.objects.get(pk=client_id)
        model_bundle, expires_at = _load_model_bundle(client)
        settings = get_serving_settings(client)
        placements = {row.name: PlacementSettings.from_placement(row) for row in client.placements.all()}
        catalogue = _load_catalogue(client, model_bundle, revisions, previous)
    shop_rules = RULES_ADAPTER.validate_python(settings.rules)
    templates = resolve_reason_templates(client.language, settings.reason_templates)
    return ServingContext(client, revisions, model_bundle, catalogue, placements, shop_rules, templates, expires_at)


def _load_catalogue(
    client: Client, model_bundle: ModelBundle | None, revisions: Revisions, previous: ServingContext | None
) -> CatalogueIndex:
    """Return the catalogue index for `model_bundle`, updated incrementally from `previous` where that is valid."""
    model_product_pks = model_bundle.product_pks if model_bundle else NO_ITEMS
    if (
        previous is None
        or previous.tracks_live_sales
        or previous.revisions.history != revisions.history
        or previous.client.implied_currency != client.implied_currency
        or previous.client.product_url != client.product_url
    ):
        return CatalogueIndex(client, read_catalogue(client).products, model_product_pks)
    expired_pks = previous.catalogue.get_expired_pks(times.get_current_time())
    changes = read_catalogue(client, previous.revisions.catalogue, expired_pks)
    catalogue = previous.catalogue.with_changes(client, changes.products, changes.retired_pks)
    if (model_bundle.version if model_bundle else None) == previous.model_version:
        return catalogue
    return CatalogueIndex(client, catalogue.products.drop_nulls("product_id"), model_product_pks)


def _load_model_bundle(client: Client) -> tuple[ModelBundle | None, float]:
    """Return the most recently published version that loads, and the monotonic time at which to try again."""
    statuses, expires_at = (ModelVersion.Status.LIVE, ModelVersion.Status.RETIRED), math.inf
    for version in client.versions.filter(status__in=statuses).order_by("-published_at"):
        try:
            return ModelBundle.load(version), expires_at
        except (OSError, ValueError, EOFError, KeyError):
            logger.exception("%s of %s cannot be read", version, client.slug)
            expires_at = time.monotonic() + RETRY_SECONDS
    return None, expires_at
