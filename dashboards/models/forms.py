"""The form for the training schedule."""

from django import forms

from comordo.training.models import Schedule

RETRAIN_CHOICES = {
    1: "Every hour",
    6: "Every 6 hours",
    24: "Every day",
    72: "Every 3 days",
    168: "Every week",
    0: "Never",
}
RETUNE_CHOICES = {7: "Every week", 30: "Every month", 90: "Every 3 months", 0: "Only when the data is outgrown"}


class ScheduleForm(forms.ModelForm):
    """The retraining and retuning intervals."""

    retrain_hours = forms.TypedChoiceField(
        label="Train",
        choices=RETRAIN_CHOICES,
        coerce=int,
        help_text="Learns from the newest orders. It is skipped when nothing has changed.",
    )
    retune_days = forms.TypedChoiceField(
        label="Tune",
        choices=RETUNE_CHOICES,
        coerce=int,
        help_text="A scheduled training then first looks for better settings. It also does when the data has grown by "
        "half, or has gained times, orders, ratings or a catalogue.",
    )

    class Meta:
        model = Schedule
        fields = ["retrain_hours", "retune_days"]

    def describe_schedule(self) -> str:
        """Return the audit log text for the saved schedule."""
        hours, days = self.instance.retrain_hours, self.instance.retune_days
        if not hours:
            return "Turned off scheduled training."
        return f"Set the schedule: train {RETRAIN_CHOICES[hours].lower()}, and tune {RETUNE_CHOICES[days].lower()}."
