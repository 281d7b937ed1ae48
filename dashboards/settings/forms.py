"""Forms for a client's settings, API keys, team and widget snippet."""

from collections.abc import Mapping
from typing import Any

from babel.numbers import is_currency
from django import forms
from django.forms.utils import flatatt
from django.utils.translation import to_locale

from comordo.clients.models import ApiKey, Client, Role
from comordo.clients.origins import parse_origins
from comordo.clients.validators import MAX_EVENT_WEIGHT, MIN_EVENT_WEIGHTS
from comordo.core.errors import ApplicationError
from dashboards.clients.forms import ClientForm

EVENT_LABELS = {
    "view": "Looking at a product",
    "click": "Clicking a recommendation",
    "cart": "Adding to the cart",
    "purchase": "Buying",
    "rating": "Rating",
}

# The widget's heading, by placement kind.
DEFAULT_HEADINGS = {
    "for-you": "Picked for you",
    "related": "You may also like",
    "bought-together": "Often bought together",
    "cart": "Goes well with your cart",
    "buy-again": "Buy again",
    "popular": "Best-sellers",
    "trending": "Trending now",
    "new": "New arrivals",
}
# The widget attributes whose values the shop's own template must fill in, by placement kind.
PLACEHOLDER_ATTRIBUTES = {
    "related": {"product": "PRODUCT_ID"},
    "bought-together": {"product": "PRODUCT_ID"},
    "cart": {"products": "PRODUCT_ID, PRODUCT_ID"},
}


class ClientDetailsForm(ClientForm):
    class Meta:
        model = Client
        fields = ["name", "time_zone", "currency", "language", "locale", "product_url"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        time_zone_field, currency_field = self.fields["time_zone"], self.fields["currency"]
        time_zone_field.help_text += (
            " A change leaves past orders and results on their days. Results use the new zone from tomorrow."
        )
        currency_field.help_text += (
            " A change applies to new amounts only: past ones keep their currency, and nothing is converted."
            if is_currency(self.instance.implied_currency)
            else " The code that you save here also applies to past amounts that came without one."
        )

    def clean_locale(self) -> str:
        """Normalize the locale to a BCP 47 tag, such as sv_se to sv-SE."""
        return to_locale(self.cleaned_data["locale"].replace("_", "-")).replace("_", "-")


class RateLimitForm(forms.ModelForm):
    class Meta:
        model = Client
        fields = ["rate_limit"]


class EventWeightsForm(forms.Form):
    """An optional weight for each event type. The placeholders show the defaults."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        from recommender.data.events import TypeWeights

        super().__init__(*args, **kwargs)
        for event_type, label in EVENT_LABELS.items():
            self.fields[event_type] = forms.FloatField(
                label=label,
                required=False,
                min_value=MIN_EVENT_WEIGHTS[event_type],
                max_value=MAX_EVENT_WEIGHT,
                widget=forms.NumberInput({"placeholder": f"{getattr(TypeWeights(), event_type):g} (default)"}),
            )

    @property
    def weights(self) -> dict[str, float]:
        """The non-empty weights, by event type."""
        return {event_type: weight for event_type, weight in self.cleaned_data.items() if weight is not None}


class ApiKeyForm(forms.Form):
    name = forms.CharField(
        label="Where it will be used",
        max_length=60,
        required=False,
        widget=forms.TextInput({"placeholder": "Nightly stock sync"}),
    )
    kind = forms.TypedChoiceField(
        coerce=ApiKey.Kind,
        choices=[(ApiKey.Kind.SECRET, "Secret, for a server"), (ApiKey.Kind.PUBLIC, "Public, for the browser")],
    )


class OriginsForm(forms.Form):
    origins = forms.CharField(
        label="Sites, one on each line",
        required=False,
        max_length=20_000,
        widget=forms.Textarea({"rows": 4, "placeholder": "https://shop.example", "spellcheck": "false"}),
        help_text="shop.example and www.shop.example are two sites. List both if shoppers use both.",
    )

    def clean_origins(self) -> list[str]:
        try:
            return parse_origins(self.cleaned_data["origins"])
        except ApplicationError as error:
            raise forms.ValidationError(str(error)) from error


class RoleForm(forms.Form):
    role = forms.TypedChoiceField(choices=Role.choices, coerce=lambda value: Role(int(value)), initial=Role.EDITOR)


class InvitationForm(RoleForm):
    invitee = forms.CharField(label="Name or e-mail address", max_length=254)

    field_order = ["invitee", "role"]


class WidgetSnippetForm(forms.Form):
    """The options of a <comordo-recommendations> element."""

    placement = forms.ChoiceField()
    heading = forms.CharField(max_length=100, required=False, help_text="Leave it empty for a suggestion.")
    n = forms.IntegerField(
        label="Number of products", min_value=1, max_value=50, required=False, help_text="Empty: the placement's own."
    )
    layout = forms.ChoiceField(choices=[("", "A strip that scrolls"), ("grid", "A grid")], required=False)
    hide_reasons = forms.BooleanField(label="Leave out the reasons", required=False)
    logged_in = forms.BooleanField(label="Personal for customers who are logged in", required=False)

    def __init__(self, data: Mapping[str, Any], client: Client) -> None:
        super().__init__(data)
        self.kind_by_placement = dict(client.placements.values_list("name", "kind"))
        self.fields["placement"] = forms.ChoiceField(choices=[(name, name) for name in self.kind_by_placement])

    def render_element(self) -> str:
        """Return the element's HTML. Invalid options are omitted."""
        self.is_valid()
        options = self.cleaned_data
        placement_name = options.get("placement", "for-you")
        kind = self.kind_by_placement[placement_name]
        attributes = {
            "placement": placement_name,
            **PLACEHOLDER_ATTRIBUTES.get(kind, {}),
            "heading": options.get("heading") or DEFAULT_HEADINGS[kind],
            "n": options.get("n"),
            "layout": options.get("layout"),
            "hide-reasons": options.get("hide_reasons"),
            **({"customer": "CUSTOMER_ID", "token": "TOKEN"} if options.get("logged_in") else {}),
        }
        attribute_lines = "".join(f"\n {flatatt({name: value})}" for name, value in attributes.items() if value)
        return f"<comordo-recommendations{attribute_lines}\n></comordo-recommendations>"
