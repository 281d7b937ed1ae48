"""Keyed digests of erased customers' identifiers and order names."""

from collections.abc import Collection, Iterable, Mapping
from hashlib import blake2b

from django.db.models import Max
from django.utils.crypto import salted_hmac

from comordo.clients.models import Client
from comordo.shop import sql, times
from comordo.shop.identity.identifiers import Identifier
from comordo.shop.models import CustomerAlias, ErasureTombstone, Import

# Stored digests depend on these two values.
DIGEST_SALT = "comordo.shop.erased"
ORDER_NAME = 8  # the kind of an order's name, beside the kinds of alias


def compute_digests(client_id: int, identifiers: Iterable[Identifier]) -> dict[str, Identifier]:
    """Return `identifiers` by digest. The key is not in the database, so a copy of that cannot be searched."""
    key = salted_hmac(DIGEST_SALT, str(client_id), algorithm="sha256").digest()
    return {
        blake2b(f"{kind}:{text}".encode(), digest_size=16, key=key).hexdigest(): (kind, text)
        for kind, text in identifiers
    }


def has_tombstones(client: Client) -> bool:
    """Return whether `client` has erased anyone. It uses raw SQL, since every API batch calls it."""
    return bool(sql.fetch_rows("SELECT 1 FROM shop_erasuretombstone WHERE client_id = %s LIMIT 1", client.pk))


def find_tombstones(client: Client, identifiers: Collection[Identifier]) -> dict[Identifier, ErasureTombstone]:
    """Return the tombstones of those `identifiers` that have one."""
    digests = compute_digests(client.pk, identifiers)
    query = f"SELECT * FROM shop_erasuretombstone WHERE client_id = %s AND digest {sql.IN_ARRAY}"
    return {
        digests[row.digest]: row
        for row in ErasureTombstone.across_clients.raw(query, [client.pk, sql.encode_array(digests)])
    }


def save_tombstones(
    client: Client,
    event_times: Mapping[Identifier, Collection[int]],
    *,
    had_shop_id: bool = False,
    is_pending: bool = True,
) -> None:
    """Block the past events of the keys of `event_times`, and those at the given times. Call it in a transaction."""
    is_importing = client.imports.filter(status=Import.Status.LOADING).exists()
    last_alias_id = CustomerAlias._base_manager.aggregate(key=Max("pk", default=0))["key"] if is_importing else None
    stored_tombstones, now = find_tombstones(client, event_times), times.get_current_time()
    tombstones = []
    for digest, identifier in compute_digests(client.pk, event_times).items():
        previous = stored_tombstones.get(identifier) or ErasureTombstone(event_times=[], had_shop_id=True)
        tombstones.append(
            ErasureTombstone(
                client=client,
                digest=digest,
                time=now,
                is_pending=is_pending,
                last_alias_id=last_alias_id,
                event_times=sorted({*event_times[identifier], *(previous.event_times or ())}),
                # Sending an erasure again, when its customer is unknown, must not widen it to other ids.
                had_shop_id=had_shop_id if previous.pk is None else previous.had_shop_id,
            )
        )
    client.erasure_tombstones.bulk_create(
        tombstones,
        update_conflicts=True,
        unique_fields=["client", "digest"],
        update_fields=["time", "is_pending", "last_alias_id", "event_times"],
    )
