"""Forms for starting an analysis and renaming a persona."""

from django import forms

from comordo.insights.models import MAX_CLUSTERS, MIN_CLUSTERS, Analysis, Persona


class AnalysisForm(forms.Form):
    """The cluster count of a new analysis. None selects it automatically."""

    clusters = forms.TypedChoiceField(
        choices=[("", "Automatic"), *((count, count) for count in range(MIN_CLUSTERS, MAX_CLUSTERS + 1))],
        coerce=int,
        empty_value=None,
        required=False,
    )

    @classmethod
    def from_analysis(cls, analysis: Analysis | None) -> "AnalysisForm":
        """Return an unbound form with the manual cluster count of `analysis`, if it has one."""
        return cls(initial={"clusters": analysis.manual_cluster_count if analysis else None})


class PersonaNameForm(forms.ModelForm):
    """A persona's custom name. An empty one restores the suggested name."""

    class Meta:
        model = Persona
        fields = ["custom_name"]
