"""Signed recommendation ids, which encode a list's placement, time and products, so that no list needs to be stored.

An id is the placement's name, a dot, and in URL-safe Base64: the time, a serial number, two bytes for each product, and
a keyed BLAKE2 digest of all that. The serial's high half is random, and its low half a keyed digest of the requester.
"""

import base64
import hashlib
import hmac
import random
import struct
from collections.abc import Sequence
from typing import NamedTuple

from django.utils.crypto import salted_hmac

from comordo.clients.models import Client

SALT = "comordo.results.list_ids"  # A frozen literal, not a module path. Changing it invalidates every issued id.
PREVIEW_ID = "preview"
SIGNATURE_BYTES = 10
FINGERPRINT_MASK = 0xFFFF  # the bits of a product's primary key that an id contains


class Impression(NamedTuple):
    """One served list, as decoded from its recommendation id."""

    placement: str
    time: int  # in microseconds
    serial: int
    product_fingerprints: tuple[int, ...]

    def has_product(self, product_pk: int) -> bool:
        """Return whether the list contained a product with the fingerprint of `product_pk`."""
        return product_pk & FINGERPRINT_MASK in self.product_fingerprints


class RecommendationIdSigner:
    """Creates and verifies one client's recommendation ids, with a key derived from `SECRET_KEY`."""

    def __init__(self, client: Client) -> None:
        self._key = salted_hmac(SALT, str(client.pk), algorithm="sha256").digest()

    def create_id(self, placement: str, unix_seconds: float, product_pks: Sequence[int], requester: str = "") -> str:
        """Return a signed id for a list of `product_pks`. `requester` is the visitor or customer identifier, if any."""
        fingerprints = [pk & FINGERPRINT_MASK for pk in product_pks]
        serial = random.getrandbits(32)
        if requester:
            serial = self._compute_serial(int(unix_seconds), serial >> 16, requester)
        payload = struct.pack(f"<II{len(fingerprints)}H", int(unix_seconds), serial, *fingerprints)
        token = base64.urlsafe_b64encode(payload + self._compute_signature(placement, payload)).decode().rstrip("=")
        return f"{placement}.{token}"

    def verify_id(self, recommendation_id: str) -> Impression | None:
        """Return the decoded `recommendation_id`, or None unless it was signed for this client."""
        placement, _, token = recommendation_id.partition(".")
        try:
            signed_payload = base64.urlsafe_b64decode(token + "==")
        except ValueError:
            return None
        payload, signature = signed_payload[:-SIGNATURE_BYTES], signed_payload[-SIGNATURE_BYTES:]
        if not hmac.compare_digest(signature, self._compute_signature(placement, payload)):
            return None
        unix_seconds, serial, *fingerprints = struct.unpack(f"<II{len(payload) // 2 - 4}H", payload)
        return Impression(placement, unix_seconds * 1_000_000, serial, tuple(fingerprints))

    def is_requester(self, impression: Impression, identifier: str) -> bool:
        """Return whether the list was requested for `identifier`. One in 65,536 other identifiers also matches."""
        unix_seconds, nonce = impression.time // 1_000_000, impression.serial >> 16
        return impression.serial == self._compute_serial(unix_seconds, nonce, identifier)

    def compute_digest(self, impression: Impression, text: str = "") -> str:
        """Return a keyed digest of `text` that is specific to `impression`."""
        fingerprints = ",".join(map(str, impression.product_fingerprints))
        message = f"{impression.placement} {impression.time} {impression.serial} {fingerprints} {text}"
        return self._compute_hash(b"claim", message, 12).hex()

    def _compute_serial(self, unix_seconds: int, nonce: int, requester: str) -> int:
        return nonce << 16 | int.from_bytes(self._compute_hash(b"requester", f"{unix_seconds} {nonce} {requester}", 2))

    def _compute_hash(self, purpose: bytes, message: str, digest_size: int) -> bytes:
        data = message.encode(errors="replace")
        return hashlib.blake2b(data, key=self._key, person=purpose, digest_size=digest_size).digest()

    def _compute_signature(self, placement: str, payload: bytes) -> bytes:
        return hashlib.blake2b(f"{placement}.".encode() + payload, key=self._key, digest_size=SIGNATURE_BYTES).digest()
