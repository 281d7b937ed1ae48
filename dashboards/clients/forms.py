"""The form for creating a client."""

from functools import cache
from zoneinfo import available_timezones

from django import forms

from comordo.clients.models import Client


@cache
def get_time_zone_choices() -> list[tuple[str, str]]:
    """Return UTC and the Area/Location time zones as form choices."""
    zone_names = sorted(name for name in available_timezones() if "/" in name and not name.startswith("Etc/"))
    return [(name, name.replace("_", " ")) for name in ["UTC", *zone_names]]


class ClientForm(forms.ModelForm):
    time_zone = forms.ChoiceField(
        choices=get_time_zone_choices, initial="UTC", help_text=Client._meta.get_field("time_zone").help_text
    )

    class Meta:
        model = Client
        fields = ["name", "slug", "time_zone", "currency"]

    def clean_currency(self) -> str:
        return self.cleaned_data["currency"].upper()
