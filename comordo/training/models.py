"""Tuning runs and their trials, parameter sets, model versions and the training schedule."""

from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import models

from comordo.clients.models import Client, ClientOwned

AUTOMATIC = "automatic"


class TuningRun(ClientOwned):
    """A hyperparameter search, or another study of the algorithms on the client's data."""

    job = models.ForeignKey("jobs.Job", null=True, blank=True, on_delete=models.SET_NULL)
    kind = models.CharField(max_length=16, default=AUTOMATIC)
    title = models.CharField(max_length=200, default="Automatic tuning")
    algorithm = models.CharField(max_length=32, blank=True, help_text="Empty if several are compared.")
    metric = models.CharField(max_length=32, default="ndcg")
    options = models.JSONField(default=dict, blank=True, help_text="A serialized StudyConfig.")
    data_summary = models.JSONField(default=dict, blank=True, help_text="The size of the data, and how it was split.")
    measurements = models.JSONField(default=list, blank=True, help_text="Serialized Measurements.")
    seconds = models.FloatField(null=True, blank=True, help_text="Empty unless it ran to its end.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        default_related_name = "tuning_runs"
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.title


class Trial(ClientOwned):
    """One evaluated parameter combination of a tuning run."""

    run = models.ForeignKey(TuningRun, on_delete=models.CASCADE)
    series = models.CharField(max_length=64, blank=True, help_text="Which of the run's searches it belongs to.")
    number = models.PositiveIntegerField()
    task = models.CharField(max_length=16)
    algorithm = models.CharField(max_length=32)
    parameters = models.JSONField()
    metrics = models.JSONField()
    seconds = models.FloatField()

    class Meta:
        default_related_name = "trials"
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"Trial {self.number}"

    @property
    def stored_config(self) -> dict[str, Any]:
        """The algorithm and its parameters, in the format of `ParameterSet.values`."""
        return {"algorithm": self.algorithm, "params": self.parameters}


class ParameterSet(ClientOwned):
    """One algorithm's parameters for one task or, from automatic tuning, a whole training plan."""

    algorithm = models.CharField(max_length=32)
    task = models.CharField(max_length=16, blank=True, help_text="Empty for a whole plan.")
    values = models.JSONField(help_text="A serialized AlgorithmConfig, or a TrainingPlan if `task` is empty.")
    pinned = models.BooleanField(default=False, help_text="Every training uses it, whatever tuning finds.")
    run = models.ForeignKey(TuningRun, null=True, blank=True, on_delete=models.SET_NULL)
    origin = models.CharField(max_length=200, blank=True, help_text="How it was found, typed or copied.")
    notes = models.JSONField(default=list, blank=True)
    data_signature = models.JSONField(default=dict, blank=True, help_text="The size and kind of the data.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        default_related_name = "parameter_sets"
        ordering = ["-pk"]
        constraints = [
            models.UniqueConstraint(fields=["client", "task"], condition=models.Q(pinned=True), name="one_pin_per_task")
        ]

    def __str__(self) -> str:
        return f"{self.algorithm} {self.task}".strip()


class ModelVersion(ClientOwned):
    """The result of one training. Its fitted models are files in `directory`."""

    class Status(models.TextChoices):
        BUILDING = "building"  # also if its job was killed
        LIVE = "live"
        HELD = "held", "Held back"
        RETIRED = "retired", "Earlier"

    number = models.PositiveIntegerField()
    status = models.CharField(max_length=8, choices=Status.choices, default=Status.BUILDING)
    algorithm = models.CharField(max_length=32, help_text="What makes the personal lists.")
    plan = models.JSONField(help_text="A serialized TrainingPlan.")
    assessment = models.JSONField(help_text="A serialized Assessment.")
    notes = models.JSONField(default=list)
    validation_error = models.TextField(blank=True, help_text="What is broken. Such a version can never go live.")
    regression_reason = models.TextField(
        blank=True, help_text="How it is clearly worse than the version that was live."
    )
    input_fingerprint = models.TextField(
        help_text="Differs from a later value if a training would now give something else."
    )
    # The sizes of the training data. The API returns them under these names.
    customers = models.BigIntegerField()
    products = models.BigIntegerField()
    interactions = models.BigIntegerField()
    job = models.ForeignKey("jobs.Job", null=True, blank=True, on_delete=models.SET_NULL)
    created_at = models.DateTimeField(auto_now_add=True)
    published_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        default_related_name = "versions"
        ordering = ["-number"]
        constraints = [
            models.UniqueConstraint(fields=["client", "number"], name="one_version_per_number"),
            models.UniqueConstraint(fields=["client"], condition=models.Q(status="live"), name="one_live_version"),
        ]

    def __str__(self) -> str:
        return f"Version {self.number}"

    @property
    def label(self) -> str:
        """The version's name in API responses."""
        return f"v{self.number}"

    @property
    def directory(self) -> Path:
        return settings.MODELS_DIR / str(self.client_id) / str(self.pk)


class Schedule(ClientOwned):
    """The retraining and retuning intervals. A client without a row has the defaults."""

    client = models.OneToOneField(Client, on_delete=models.CASCADE, related_name="schedule")
    retrain_hours = models.PositiveIntegerField(default=24, help_text="0 turns retraining off.")
    retune_days = models.PositiveIntegerField(default=30, help_text="0 turns retuning off.")

    def __str__(self) -> str:
        return f"Schedule of {self.client}"
