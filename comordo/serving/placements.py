"""Validation and storage of a client's placements, shop-wide rules and reason templates."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, field_validator

from comordo.clients.models import Client
from comordo.clients.updates import bump_revision
from comordo.core.db import write_transaction
from comordo.core.errors import ApplicationError
from comordo.serving.models import Kind, Placement, ServingSettings
from comordo.serving.reasons import DEFAULT_TEMPLATES, MAX_TEMPLATE_LENGTH, PLACEHOLDER, Reason
from comordo.serving.rules import MAX_LIST_LENGTH, MAX_RULES, RULES_ADAPTER, Rule, Rules

MAX_PLACEMENTS = 200

DEFAULT_FALLBACKS = {
    Kind.FOR_YOU: (Kind.POPULAR,),
    Kind.RELATED: (Kind.POPULAR,),
    Kind.BOUGHT_TOGETHER: (Kind.RELATED, Kind.POPULAR),
    Kind.CART: (Kind.RELATED, Kind.POPULAR),
    Kind.BUY_AGAIN: (),  # A fallback would list products that were never bought.
    Kind.POPULAR: (),
    Kind.TRENDING: (Kind.POPULAR,),
    Kind.NEW: (Kind.POPULAR,),
}


class PlacementSettings(BaseModel):
    """A placement's kind, length, fallbacks, model and rules."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str = Field(pattern=r"^[a-z0-9][a-z0-9_-]*$", max_length=50, description="What the shop asks for it by.")
    kind: Kind
    length: int = Field(10, ge=1, le=MAX_LIST_LENGTH, description="How many products, unless the request says.")
    fallbacks: tuple[Kind, ...] | None = Field(
        None, max_length=len(Kind), description="What fills a short list, in order. By default, what suits the kind."
    )
    algorithm: str | None = Field(None, description="One algorithm to score with, in place of the live model.")
    rules: Rules = ()

    @field_validator("algorithm")
    @classmethod
    def _validate_algorithm(cls, name: str | None) -> str | None:
        if name and name not in list_scoring_algorithms():
            raise ValueError(f"choose one of {', '.join(list_scoring_algorithms())}")
        return name or None

    @classmethod
    def from_placement(cls, placement: Placement) -> Self:
        """Return the settings stored in `placement`."""
        return cls.model_validate(placement, from_attributes=True)

    @cached_property
    def kinds(self) -> tuple[Kind, ...]:
        """`kind` followed by its fallbacks, without duplicates."""
        fallbacks = DEFAULT_FALLBACKS[self.kind] if self.fallbacks is None else self.fallbacks
        return tuple(dict.fromkeys([self.kind, *fallbacks]))


def list_scoring_algorithms() -> list[str]:
    """Return the algorithms that can override the live model. Those named after a placement kind cannot."""
    from recommender import algorithms

    return [name for name in algorithms.list_names() if name not in Kind.values]


def get_algorithms_in_use(client: Client) -> set[str]:
    """Return the override algorithms that the client's placements name."""
    return set(client.placements.exclude(algorithm="").values_list("algorithm", flat=True))


def create_default_placements(client: Client) -> None:
    """Create one placement of each kind for `client`, named after the kind."""
    for kind in Kind:
        save_placement(client, PlacementSettings(name=kind.value, kind=kind))


def check_name_is_available(client: Client, name: str) -> None:
    """Raise `ApplicationError` if `client` has a placement called `name`."""
    if client.placements.filter(name=name).exists():
        raise ApplicationError(f"There is already a placement called {name}.")


def create_placement(client: Client, settings: PlacementSettings) -> Placement:
    """Create a placement with `settings`, and return its row. Unlike `save_placement`, this never replaces one."""
    with write_transaction(client.pk):
        check_name_is_available(client, settings.name)
        return save_placement(client, settings)


def save_placement(client: Client, settings: PlacementSettings) -> Placement:
    """Create or replace the placement named `settings.name`, and return its row."""
    values = settings.model_dump(mode="json", exclude={"name"}) | {
        "fallbacks": settings.kinds[1:],
        "algorithm": settings.algorithm or "",
    }
    with write_transaction(client.pk):
        if client.placements.exclude(name=settings.name).count() >= MAX_PLACEMENTS:
            raise ApplicationError(f"A shop can have {MAX_PLACEMENTS} placements at most.")
        bump_revision(client)
        return client.placements.update_or_create(name=settings.name, defaults=values)[0]


def delete_placement(placement: Placement) -> None:
    """Delete `placement`. Raise `ApplicationError` if it is a default placement or has a running experiment."""
    if placement.name in Kind.values:
        raise ApplicationError("The eight placements that every shop starts with can be changed, but not deleted.")
    with write_transaction(placement.client_id):
        if placement.client.experiments.filter(placement=placement.name, ended_at=None).exists():
            raise ApplicationError(
                f"An experiment is running in {placement.name}. End it before deleting the placement."
            )
        placement.delete()
        bump_revision(placement.client)


def get_serving_settings(client: Client) -> ServingSettings:
    """Return the client's settings row, or an unsaved one with the defaults."""
    return ServingSettings.across_clients.filter(client=client).first() or ServingSettings(client_id=client.pk)


def get_shop_rules(client: Client) -> tuple[Rule, ...]:
    """Return the rules that apply to all of the client's placements."""
    return RULES_ADAPTER.validate_python(get_serving_settings(client).rules)


def save_shop_rules(client: Client, rules: tuple[Rule, ...]) -> None:
    """Replace the client's shop-wide rules with `rules`."""
    if len(rules) > MAX_RULES:
        raise ApplicationError(f"A shop can have {MAX_RULES} shop-wide rules at most.")
    _save_serving_settings(client, rules=RULES_ADAPTER.dump_python(rules, mode="json"))


def validate_reason_template(language: str, reason: Reason, template: str) -> None:
    """Raise `ApplicationError` if `template` is too long, or has a placeholder that `reason` has no value for."""
    if len(template) > MAX_TEMPLATE_LENGTH:
        raise ApplicationError(f"A reason can have {MAX_TEMPLATE_LENGTH} characters at most.")
    allowed_placeholders = {PLACEHOLDER} if PLACEHOLDER in DEFAULT_TEMPLATES[language][reason] else set()
    if unknown_placeholders := set(re.findall(r"\{[^{}]*\}", template)) - allowed_placeholders:
        hint = (
            f"Write {PLACEHOLDER} for the product's name." if allowed_placeholders else "This reason names no product."
        )
        raise ApplicationError(f"{min(unknown_placeholders)} cannot be filled in. {hint}")


def save_reason_templates(client: Client, overrides: Mapping[Reason, str]) -> None:
    """Replace the client's template overrides with the non-empty ones in `overrides`."""
    for reason, template in overrides.items():
        validate_reason_template(client.language, reason, template)
    _save_serving_settings(
        client, reason_templates={reason.value: template for reason, template in overrides.items() if template}
    )


def _save_serving_settings(client: Client, **values: object) -> None:
    with write_transaction(client.pk):
        ServingSettings.across_clients.update_or_create(client=client, defaults=values)
        bump_revision(client)
