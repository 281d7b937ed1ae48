"""Request parameters, and the user that they resolve to. A user's history is read only when a stage needs it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from django.utils.functional import cached_property

from comordo.serving import candidate_cache
from comordo.serving.candidate_cache import CachedCandidates, CacheKey, Scope
from comordo.serving.catalogue_index import NO_ITEMS, CatalogueIndex
from comordo.shop.queries import history
from comordo.shop.queries.history import HISTORY_DTYPE, CustomerVersion
from comordo.training.models import ModelVersion
from recommender import Events, EventType, Interactions, TypeWeights

NO_EVENT_ROWS = np.empty(0, HISTORY_DTYPE)


@dataclass(frozen=True)
class RecommendationRequest:
    """The caller's parameters for one list, with customers and products named by the shop's identifiers."""

    customer: str | None = None
    visitor: str | None = None
    products: Sequence[str] = ()  # the viewed product, or the cart's products
    n: int | None = None  # None for the placement's length
    exclude: Sequence[str] = ()
    categories: Sequence[str] = ()
    anonymous: bool = False  # the visitor is unauthenticated, so a linked customer's history must not be used


class UserContext:
    """One user of a batch. Items are indices into `catalogue`."""

    def __init__(
        self,
        catalogue: CatalogueIndex,
        model_version: ModelVersion | None,
        customer: CustomerVersion | None = None,
        visitor_id: str | None = None,
        viewed_items: Sequence[int] = (),
        excluded_items: Sequence[int] = (),
    ) -> None:
        """`visitor_id` adds that visitor's own events to the history. `model_version` selects the candidate cache."""
        self.catalogue = catalogue
        self.model_version = model_version
        self.customer = customer
        self.visitor_id = visitor_id
        self.viewed_items = viewed_items
        self.excluded_items = excluded_items
        self.is_known = bool(customer or visitor_id)
        # A cache entry covers the customer's history only, so it is not valid once a visitor's events are added.
        self.cache_key: CacheKey | None = None if visitor_id else customer

    @cached_property
    def event_rows(self) -> np.ndarray:
        """The user's events, as an array of `HISTORY_DTYPE`."""
        client_id = self.catalogue.client.pk
        rows = history.read_customer_history(client_id, self.customer.pk) if self.customer else NO_EVENT_ROWS
        if self.visitor_id:
            rows = np.concatenate([rows, history.read_visitor_history(client_id, self.visitor_id)])
        return rows

    @cached_property
    def cache_entry(self) -> CachedCandidates | None:
        """The user's personal cache entry, if it was computed from the current history."""
        if self.model_version is None or self.cache_key is None:
            return None
        return candidate_cache.read_entry(self.model_version, Scope.PERSONAL, self.cache_key)

    @cached_property
    def consumed_items(self) -> np.ndarray:
        """The items that the user has bought or rated, including those that the model does not know."""
        if not self.is_known:
            return NO_ITEMS
        rows = self.event_rows
        items = self.catalogue.key_index.get_indices(rows["product"][rows["type"] >= EventType.PURCHASE.value])
        return items[items >= 0]

    @cached_property
    def same_category_mask(self) -> np.ndarray:
        """A mask of the items that share a category with a viewed item."""
        return self.catalogue.match_same_category(self.viewed_items)

    def get_consumed_items(self, item_count: int) -> np.ndarray:
        """Return at least the consumed items below `item_count`, from the cache entry if it covers that range."""
        if item_count <= self.catalogue.model_item_count and self.cache_entry:
            return self.cache_entry.consumed_items
        return self.consumed_items

    def release_masks(self) -> None:
        """Free the catalogue-sized arrays. They are recomputed on their next use."""
        vars(self).pop("same_category_mask", None)


def resolve_user(
    catalogue: CatalogueIndex, model_version: ModelVersion | None, request: RecommendationRequest
) -> tuple[UserContext, list[str]]:
    """Return the user of `request`, and its customer and product identifiers that the shop's data does not have."""
    client_id = catalogue.client.pk
    customer = history.find_customer(client_id, request.customer) if request.customer else None
    visitor = history.find_visitor(client_id, request.visitor) if request.visitor else None
    unknown_ids = [request.customer] if request.customer and not customer else []
    # A named customer is never mixed with another customer who has used the same browser.
    if not (request.customer or request.anonymous):
        customer = visitor
    visitor_id = request.visitor if visitor and visitor != customer else None
    user = UserContext(catalogue, model_version, customer, visitor_id)
    if request.products or request.exclude:
        items = catalogue.find_items([*request.products, *request.exclude])
        user.viewed_items = list(dict.fromkeys(items[name] for name in request.products if name in items))
        user.excluded_items = [items[name] for name in request.exclude if name in items]
        unknown_ids += [name for name in request.products if name not in items]
    return user, unknown_ids


# The prefetch functions replace a query per user with one per batch. A single user loads lazily instead.


def prefetch_cache_entries(users: Sequence[UserContext]) -> None:
    """Load `cache_entry` for those of `users` that have not loaded it."""
    if len(users) < 2 or (model_version := users[0].model_version) is None:
        return
    missing = [user for user in users if "cache_entry" not in vars(user)]
    entries = candidate_cache.read_entries(model_version, Scope.PERSONAL, [user.cache_key for user in missing])
    for user, entry in zip(missing, entries, strict=True):
        user.cache_entry = entry


def prefetch_event_rows(users: Sequence[UserContext]) -> None:
    """Load `event_rows` for those of `users` that have not loaded them and whose history is only a customer's."""
    missing = [(user, user.cache_key[0]) for user in users if user.cache_key and "event_rows" not in vars(user)]
    if len(missing) < 2:
        return
    customer_pks = [customer_pk for _, customer_pk in missing]
    rows = history.read_customer_histories(users[0].catalogue.client.pk, customer_pks)
    rows = rows.take(rows["customer"].argsort(kind="stable"))
    starts, stops = (rows["customer"].searchsorted(customer_pks, side).tolist() for side in ("left", "right"))
    rows = rows[list(HISTORY_DTYPE.names or ())].astype(HISTORY_DTYPE)
    for (user, _), start, stop in zip(missing, starts, stops, strict=True):
        user.event_rows = rows[start:stop]


def prefetch_consumed_items(users: Sequence[UserContext], item_count: int) -> None:
    """Load what `get_consumed_items(item_count)` reads, for all of `users`."""
    if len(users) < 2:
        return
    if item_count <= users[0].catalogue.model_item_count:
        prefetch_cache_entries(users)
        users = [user for user in users if not user.cache_entry]
    prefetch_event_rows(users)


def load_interactions(users: Sequence[UserContext], type_weights: TypeWeights) -> Interactions:
    """Return one row for each of `users`, with their events on the items that the model knows."""
    catalogue = users[0].catalogue
    user_indices: np.ndarray | int
    if len(users) == 1:
        rows, user_indices = users[0].event_rows, 0
    else:
        prefetch_event_rows(users)
        # np.concatenate is much slower for many structured arrays, since it compares their fields one by one.
        rows = np.frombuffer(bytearray().join([user.event_rows.tobytes() for user in users]), HISTORY_DTYPE)
        user_indices = np.arange(len(users)).repeat([len(user.event_rows) for user in users])
    items = catalogue.key_index.get_indices(rows["product"])
    items[items >= catalogue.model_item_count] = -1
    orders = np.where(rows["order"] < 0, -1, rows["order"] % 2**31)
    events = Events(user_indices, items, rows["type"], rows["time"], orders, rows["quantity"], rows["value"])
    return Interactions.from_events(events, len(users), catalogue.model_item_count, type_weights=type_weights)
