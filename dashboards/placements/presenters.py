"""Labels and descriptions of placements and rules, the placement cards, and the editor's preview."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, NamedTuple

from django.http import QueryDict
from django.utils.dateformat import format as format_date
from django.utils.text import Truncator

from comordo.clients.models import Client
from comordo.serving import rules
from comordo.serving.catalogue_index import CatalogueIndex
from comordo.serving.context import ServingContext
from comordo.serving.models import Kind, Placement
from comordo.serving.placements import PlacementSettings
from comordo.serving.preview import PreviewItem, build_preview
from comordo.serving.reasons import Reason
from comordo.serving.request import RecommendationRequest
from comordo.shop.catalogue.eligibility import IneligibilityReason
from comordo.shop.queries import browse

MAX_LISTED_TERMS = 3
MAX_SUMMARY_LENGTH = 300
PRODUCT_CONTEXT_KINDS = (Kind.RELATED, Kind.BOUGHT_TOGETHER, Kind.CART)  # Their requests must name a product.


class KindDisplay(NamedTuple):
    icon: str
    description: str


KIND_DISPLAYS = {
    Kind.FOR_YOU: KindDisplay("sparkles", "Picked from each shopper's own history. For the home page and e-mails."),
    Kind.RELATED: KindDisplay("arrows-right-left", "What the buyers of this product also like. For product pages."),
    Kind.BOUGHT_TOGETHER: KindDisplay("link", "What is often in the same order as this product."),
    Kind.CART: KindDisplay("shopping-cart", "What completes the cart. For the cart and the checkout."),
    Kind.BUY_AGAIN: KindDisplay("arrow-path", "What the customer is due to reorder."),
    Kind.POPULAR: KindDisplay("trophy", "What sells best just now."),
    Kind.TRENDING: KindDisplay("arrow-trending-up", "What sells faster than it used to."),
    Kind.NEW: KindDisplay("gift", "The latest additions to the catalogue."),
}

ACTION_LABELS = {action: rule_class.label for action, rule_class in rules.RULE_CLASSES.items()}

INELIGIBILITY_CAUSES = {
    IneligibilityReason.UNDESCRIBED: "Only its id is known",
    **dict.fromkeys(
        (IneligibilityReason.NEVER_RECOMMEND, IneligibilityReason.GIFT_CARD, IneligibilityReason.NOT_LISTED),
        "Set to never be recommended, or not for sale",
    ),
    IneligibilityReason.UNPUBLISHED: "Not published",
    IneligibilityReason.SOLD_OUT: "Out of stock",
}

REASON_LABELS = {
    Reason.BOUGHT: "After a purchase",
    Reason.VIEWED: "After a look",
    Reason.RATED: "After a rating",
    Reason.SIMILAR: "Related to the product in view",
    Reason.TOGETHER: "Bought together",
    Reason.FOR_YOU: "Personal, with no product to name",
    Reason.AGAIN: "Buy again",
    Reason.CATEGORY: "Same category",
    Reason.POPULAR: "Best-seller",
    Reason.TRENDING: "Trending",
    Reason.NEW: "New product",
    Reason.PINNED: "Pinned",
    Reason.OTHER: "Anything else",
}


def describe_rule(rule: rules.Rule, catalogue: CatalogueIndex) -> str:
    """Return a short description of `rule`, such as "Boost: brand Acme, on sale"."""
    match rule:
        case rules.ProductMatchRule():
            return f"{ACTION_LABELS[rule.action]}: {', '.join(_describe_conditions(rule, catalogue))}"
        case rules.Pin():
            return f"Pin at {rule.position}: {get_product_names(catalogue, [rule.product])[0]}"
        case rules.Limit():
            return f"At most {rule.most} per {rule.per}"
    return ACTION_LABELS[rule.action]


def describe_rule_in_detail(rule: rules.Rule, catalogue: CatalogueIndex) -> str:
    """Describe `rule` with its strength and dates, as in "Boost: brand Acme (strength 5, until 31 May 2027)"."""
    values = rule.model_dump()
    details = [f"{name} {values[name]:g}" for name in ("strength", "amount") if name in values]
    if date_range := describe_rule_dates(rule):
        details.append(date_range)
    return describe_rule(rule, catalogue) + (f" ({', '.join(details)})" if details else "")


def describe_rule_dates(rule: rules.Rule) -> str:
    """Return the date range of `rule`, such as "from 1 May 2027 until 31 May 2027", or "" if it has none."""
    bounds = ("from", rule.starts), ("until", rule.ends)
    return " ".join(f"{preposition} {format_date(day, 'j M Y')}" for preposition, day in bounds if day)


def summarize_rules(saved_rules: Sequence[rules.Rule], catalogue: CatalogueIndex) -> str:
    """Return a truncated description of `saved_rules`, for the audit log."""
    descriptions = [f"“{describe_rule_in_detail(rule, catalogue)}”" for rule in saved_rules]
    return Truncator("; ".join(descriptions) or "no rules").chars(MAX_SUMMARY_LENGTH)


def get_product_names(catalogue: CatalogueIndex, product_ids: Sequence[str]) -> list[str]:
    """Return the name of each of `product_ids`, or the id itself if it is not in `catalogue`."""
    item_by_id = catalogue.find_items(product_ids)
    return [
        catalogue.get_summary(item_by_id[product_id])["name"] if product_id in item_by_id else product_id
        for product_id in product_ids
    ]


def _describe_conditions(rule: rules.ProductMatchRule, catalogue: CatalogueIndex) -> list[str]:
    terms_by_label = {
        "category ": rule.categories,
        "brand ": rule.brands,
        "tag ": rule.tags,
        "": get_product_names(catalogue, rule.products),
    }
    conditions = [label + _join_alternatives(terms) for label, terms in terms_by_label.items() if terms]
    conditions += [
        f"price {preposition} {bound:g}"
        for preposition, bound in (("from", rule.min_price), ("up to", rule.max_price))
        if bound is not None
    ]
    if rule.on_sale is not None:
        conditions.append("on sale" if rule.on_sale else "not on sale")
    if rule.relation:
        conditions.append(rule.relation.replace("-", " "))
    return conditions


def _join_alternatives(terms: Sequence[str]) -> str:
    """Return `terms` as "a or b or c or 2 more"."""
    omitted_count = len(terms) - MAX_LISTED_TERMS
    return " or ".join([*terms[:MAX_LISTED_TERMS], *[f"{omitted_count:,} more"] * (omitted_count > 0)])


@dataclass(frozen=True)
class RuleBadge:
    description: str
    date_range: str  # empty for a rule without dates
    is_active: bool  # today


@dataclass(frozen=True)
class PlacementCard:
    placement: Placement
    kind_display: KindDisplay
    rule_badges: list[RuleBadge]
    has_running_experiment: bool


def build_placement_cards(client: Client, serving_context: ServingContext) -> list[PlacementCard]:
    """Return a card for each placement of `client`."""
    catalogue, today = serving_context.catalogue, serving_context.today
    names_in_experiments = set(client.experiments.filter(ended_at=None).values_list("placement", flat=True))
    return [
        PlacementCard(
            placement=placement,
            kind_display=KIND_DISPLAYS[Kind(placement.kind)],
            rule_badges=[
                RuleBadge(describe_rule(rule, catalogue), describe_rule_dates(rule), rule.is_active_on(today))
                for rule in PlacementSettings.from_placement(placement).rules
            ],
            has_running_experiment=placement.name in names_in_experiments,
        )
        for placement in client.placements.all()
    ]


@dataclass(frozen=True)
class PreviewRow:
    item: dict[str, Any]
    baseline_position: int | None  # the 1-based rank without rules, if the product was in that list
    causes: list[str]  # descriptions of what moved or removed it


@dataclass(frozen=True)
class EditorPreview:
    ranked_rows: list[PreviewRow]
    removed_rows: list[PreviewRow]
    warnings: list[str]


def build_default_preview_query(serving_context: ServingContext, settings: PlacementSettings | None) -> QueryDict:
    """Return initial data for `PreviewForm`: the best-selling product or the top customer, as the kind requires."""
    query, kind = QueryDict(mutable=True), settings.kind if settings else Kind.FOR_YOU
    query["placement"] = kind
    if kind in PRODUCT_CONTEXT_KINDS:
        catalogue = serving_context.catalogue
        best_sellers = catalogue.items_by_sales[catalogue.recommendable[catalogue.items_by_sales]]
        query["products"] = catalogue.get_summary(int(best_sellers[0]))["product_id"] if len(best_sellers) else ""
    elif kind in (Kind.FOR_YOU, Kind.BUY_AGAIN):
        top_customer = browse.search_customers(serving_context.client).first()
        query["customer"] = top_customer.customer_id if top_customer else ""
    return query


def build_editor_preview(
    serving_context: ServingContext,
    settings: PlacementSettings,
    shop_rules: Sequence[rules.Rule],
    recommendation_request: RecommendationRequest,
    day: date,
    *,
    is_shop_wide: bool,
) -> EditorPreview:
    """Return the list that `settings` and `shop_rules` would give on `day`, with warnings about the edited rules.

    `is_shop_wide` says whether the user is editing `shop_rules` or the rules in `settings`.
    """
    active_shop_rules = _get_rules_active_on(day, shop_rules)
    active_settings = settings.model_copy(update={"rules": _get_rules_active_on(day, settings.rules)})
    preview = build_preview(serving_context, active_settings, active_shop_rules, recommendation_request)

    def describe_cause(cause: rules.Rule | IneligibilityReason) -> str:
        if isinstance(cause, IneligibilityReason):
            return INELIGIBILITY_CAUSES[cause]
        is_inherited = not is_shop_wide and cause in active_shop_rules
        return describe_rule(cause, serving_context.catalogue) + (" (shop-wide)" if is_inherited else "")

    def build_row(entry: PreviewItem) -> PreviewRow:
        return PreviewRow(entry.item, entry.baseline_position, list(map(describe_cause, entry.causes)))

    warnings = _build_rule_warnings(serving_context, shop_rules if is_shop_wide else settings.rules, day)
    bundle = serving_context.model_bundle
    if bundle and settings.algorithm and settings.algorithm not in bundle.override_models:
        warnings.append(f"{settings.algorithm} is fitted once you save. Until then the live model answers.")
    warnings += [f"The shop's data has no “{unknown_id}”." for unknown_id in preview.result.unknown_ids]
    if settings.kind in PRODUCT_CONTEXT_KINDS and not recommendation_request.products:
        warnings.append("Choose a product to see this placement at work.")
    return EditorPreview(list(map(build_row, preview.shown)), list(map(build_row, preview.removed)), warnings)


def _get_rules_active_on(day: date, all_rules: Sequence[rules.Rule]) -> tuple[rules.Rule, ...]:
    """Return the rules that are active on `day`, without their dates, so that they apply to a list computed today."""
    return tuple(rule.model_copy(update={"starts": None, "ends": None}) for rule in all_rules if rule.is_active_on(day))


def _build_rule_warnings(serving_context: ServingContext, edited_rules: Sequence[rules.Rule], day: date) -> list[str]:
    """Return warnings for terms that match no product, and for rules that are inactive on `day`."""
    warnings = [
        f"No product matches “{term}”."
        for rule in edited_rules
        for term in rule.find_unmatched_terms(serving_context.catalogue)[:MAX_LISTED_TERMS]
    ]
    warnings += [
        f"“{describe_rule(rule, serving_context.catalogue)}” holds {describe_rule_dates(rule)}. "
        "Choose one of those days to see it at work."
        for rule in edited_rules
        if not rule.is_active_on(day)
    ]
    return warnings
