"""Autocomplete inputs for customers, products, categories, brands and tags. static/editor.js drives them."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import polars as pl
from django import forms
from django.urls import reverse

from comordo.serving.context import ServingContext
from comordo.shop.queries import browse
from dashboards.placements.presenters import get_product_names

MAX_SUGGESTIONS = 12


class AutocompleteInput(forms.TextInput):
    """A text input with suggestions from `source`: "customers", "products", "categories", "brands" or "tags"."""

    template_name = "placements/autocomplete_input.html"

    def __init__(self, serving_context: ServingContext, source: str, placeholder: str = "") -> None:
        suggestions_url = reverse("placement-suggest", args=[serving_context.client.slug, source])
        super().__init__({"data-suggest": suggestions_url, "autocomplete": "off", "placeholder": placeholder})
        self.serving_context, self.source = serving_context, source


class TermListInput(AutocompleteInput):
    """An input for a list of terms.

    The selected terms are posted as one JSON array in `NAME-chosen`, so that any number of them takes one field.
    Text that is still in the input counts as one more term.
    """

    template_name = "placements/term_list_input.html"

    def get_context(self, name: str, value: Any, attrs: dict[str, Any] | None) -> dict[str, Any]:
        terms = list(value or ())
        labels = get_product_names(self.serving_context.catalogue, terms) if self.source == "products" else terms
        return super().get_context(name, "", attrs) | {
            "terms_json": json.dumps(terms),
            "chips": zip(terms, labels, strict=True),
        }

    def value_from_datadict(self, data: Mapping[str, Any], files: Any, name: str) -> list[str]:
        terms = [data.get(name, "")]
        with suppress(ValueError, TypeError):
            terms[:0] = json.loads(data.get(f"{name}-chosen", "[]"))
        return list(dict.fromkeys(filter(None, (str(term).replace("\0", "").strip() for term in terms))))


def build_term_list_field(
    serving_context: ServingContext, source: str, label: str, placeholder: str = "Any"
) -> forms.Field:
    """Return an optional form field for a list of terms, with suggestions from `source`."""
    return forms.Field(label=label, required=False, widget=TermListInput(serving_context, source, placeholder))


def get_suggestions(serving_context: ServingContext, source: str, search_text: str) -> Sequence[tuple[str, str]]:
    """Return the (value, label) pairs in `source` that match `search_text`, most popular first."""
    if source == "customers":
        customers = browse.search_customers(serving_context.client, search_text)[:MAX_SUGGESTIONS]
        return [(customer.customer_id, "") for customer in customers]
    if source == "products":
        products = browse.search_products(serving_context.client, search_text)[:MAX_SUGGESTIONS]
        return [(product.product_id, product.name) for product in products]
    column = pl.col("brand") if source == "brands" else pl.col(source).explode()
    terms = serving_context.catalogue.products.select(term=column).filter(pl.col("term") != "")
    term_counts = terms["term"].value_counts()
    if source == "categories":
        top_level_counts = term_counts.with_columns(pl.col("term").str.split(" > ").list.first())
        term_counts = pl.concat([term_counts, top_level_counts]).group_by("term").sum()
    is_match = pl.col("term").str.to_lowercase().str.contains(search_text.strip().lower(), literal=True)
    matches = term_counts.filter(is_match).sort(["count", "term"], descending=[True, False])
    return [(term, "") for term in matches["term"][:MAX_SUGGESTIONS]]
