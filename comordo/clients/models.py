"""Clients, the base class of their rows, and their members, API keys, invitations and audit log."""

import secrets
from typing import ClassVar, Self
from urllib.parse import quote
from zoneinfo import ZoneInfo

from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from comordo.clients import validators


def new_signing_secret() -> str:
    """Return a random secret for signing customer tokens. The initial migration imports this name."""
    return f"ss_{secrets.token_hex(32)}"


class Client(models.Model):
    """A shop. Update a saved one with `update_client`, which maintains `revision` and the settings' history."""

    class Language(models.TextChoices):
        ENGLISH = "en", "English"
        SWEDISH = "sv", "Swedish"

    slug = models.SlugField(
        "short name", unique=True, help_text="Letters, digits and hyphens. Used in addresses and commands."
    )
    name = models.CharField(max_length=100)
    time_zone = models.CharField(
        max_length=64,
        default="UTC",
        validators=[validators.time_zone],
        help_text="Times in the shop's files are read in this zone, unless they name another.",
    )
    currency = models.CharField(
        max_length=3,
        blank=True,
        validators=[validators.validate_currency],
        help_text="A code such as SEK, for prices that come without one.",
    )
    is_demo = models.BooleanField(default=False, help_text="Its data is generated.")
    created_at = models.DateTimeField(auto_now_add=True)
    suspended = models.BooleanField(default=False, help_text="Its keys and its team are shut out. Its data is kept.")
    language = models.CharField(
        max_length=2,
        choices=Language.choices,
        default=Language.ENGLISH,
        help_text="The language of the reasons that shoppers see, such as “Because you bought …”.",
    )
    locale = models.CharField(
        max_length=35,
        default="en-US",
        validators=[validators.validate_locale],
        help_text="How the widget writes prices: en-US gives 1,299.50 and sv-SE gives 1 299,50.",
    )
    product_url = models.CharField(
        "product address",
        max_length=500,
        blank=True,
        validators=[validators.product_url],
        help_text="For products that have no link of their own, such as https://shop.example/products/{product_id}.",
    )
    origins = models.JSONField(
        default=list, blank=True, help_text="The sites that may use a public key, as browsers name them in `Origin`."
    )
    event_weights = models.JSONField(
        default=dict, blank=True, help_text="By event type. A type that is left out has the engine's weight."
    )
    rate_limit = models.PositiveIntegerField(
        default=10_000,
        validators=[MinValueValidator(1), MaxValueValidator(1_000_000)],
        help_text="Requests a second, for each key.",
    )
    retention_days = models.PositiveIntegerField(
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(36_500)],
        help_text="Customers' history is deleted after this many days. Leave it empty to keep it.",
    )
    signing_secret = models.CharField(max_length=67, default=new_signing_secret, editable=False)
    time_zone_history = models.JSONField(
        default=list,
        blank=True,
        editable=False,
        help_text="Earlier time zones, oldest first. Each has `time_zone` and `ended_at` (ISO 8601).",
    )
    original_currency = models.CharField(
        max_length=3, blank=True, editable=False, help_text="The first currency. Empty until `currency` changes."
    )
    revision = models.PositiveBigIntegerField(
        default=0, editable=False, help_text="Grows whenever the API's answers could change."
    )

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone)

    @property
    def former_zones(self) -> list[ZoneInfo]:
        """The distinct earlier time zones, oldest first, without the current one."""
        names = dict.fromkeys(entry["time_zone"] for entry in self.time_zone_history)
        return [ZoneInfo(name) for name in names if name != self.time_zone]

    @property
    def implied_currency(self) -> str:
        """The currency of stored amounts that name none: the shop's first, even after `currency` has changed."""
        return self.original_currency or self.currency

    @property
    def currency_override(self) -> str:
        """The currency to store on a new amount that names none, or "" if `implied_currency` applies."""
        return self.currency if self.currency != self.implied_currency else ""

    def build_product_url(self, product_id: str) -> str:
        """Return the `product_url` template filled in with `product_id`, or "" if the shop has no template."""
        return self.product_url.replace("{product_id}", quote(product_id, safe=""))


class ClientOwned(models.Model):
    """A row that belongs to one client.

    There is no `objects`, so a query that omits its client is an error. Read and create through the client, as in
    `client.customers.filter(...)`. A query that must span clients uses `across_clients` explicitly.
    """

    client = models.ForeignKey(Client, on_delete=models.CASCADE)

    across_clients: ClassVar[models.Manager[Self]] = models.Manager()

    class Meta:
        abstract = True


class Role(models.IntegerChoices):
    """Each role includes the permissions of the lower ones."""

    VIEWER = 1
    EDITOR = 2
    OWNER = 3


class Membership(ClientOwned):
    user = models.ForeignKey(settings.AUTH_USER_MODEL, on_delete=models.CASCADE)
    role = models.PositiveSmallIntegerField(choices=Role.choices)

    class Meta:
        default_related_name = "memberships"
        constraints = [models.UniqueConstraint(fields=["client", "user"], name="one_membership_per_client")]

    def __str__(self) -> str:
        return f"{self.user} at {self.client}"


class ApiKey(ClientOwned):
    class Kind(models.TextChoices):
        SECRET = "secret"
        PUBLIC = "public"

    VISIBLE_PREFIX_LENGTH = 9

    kind = models.CharField(max_length=6, choices=Kind.choices)
    name = models.CharField(max_length=60, blank=True, help_text="Where it is used, such as “Nightly stock sync”.")
    visible_text = models.CharField(max_length=64, help_text="The start of a secret key; all of a public one.")
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
    replaced_at = models.DateTimeField(null=True, blank=True, help_text="It has a successor, but works until revoked.")
    revoked_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        default_related_name = "api_keys"
        verbose_name = "API key"

    def __str__(self) -> str:
        return f"{self.visible_text[: self.VISIBLE_PREFIX_LENGTH]}…"


class Invitation(ClientOwned):
    """A single-use link that grants membership. Only the digest of its token is stored."""

    role = models.PositiveSmallIntegerField(choices=Role.choices)
    invitee = models.CharField(max_length=254, help_text="A name or an e-mail address.")
    digest = models.CharField(max_length=64, unique=True)
    invited_by = models.ForeignKey(settings.AUTH_USER_MODEL, on_delete=models.CASCADE)
    expires_at = models.DateTimeField()

    class Meta:
        default_related_name = "invitations"

    def __str__(self) -> str:
        return self.invitee


class AuditLogEntry(ClientOwned):
    """A record of who changed what. `actor` is text, so that it outlives the user or API key."""

    actor = models.CharField(max_length=200)
    text = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        default_related_name = "audit_log_entries"
        verbose_name_plural = "audit log entries"
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.text
