"""Renames keys in the stored JSON of the training app."""

from functools import partial
from typing import Any

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

# Model, JSON field, and its keys as old: new.
RENAMED_KEYS = [
    ("TuningRun", "options", {"rivals": "compared_methods", "values": "base_parameters", "length": "list_length"}),
    ("TuningRun", "measurements", {"problem": "error"}),
    ("ParameterSet", "data_signature", {"events": "event_count", "kind": "properties"}),
]


def rename_keys(value: Any, new_keys: dict[str, str]) -> Any:
    """Return the object `value`, or each object in the list `value`, with its top-level keys renamed."""
    if isinstance(value, list):
        return [rename_keys(element, new_keys) for element in value]
    return {new_keys.get(key, key): element for key, element in value.items()}


def rename_stored_keys(apps: Apps, schema_editor: BaseDatabaseSchemaEditor, reverse: bool = False) -> None:
    """Apply RENAMED_KEYS to every row, or with `reverse` restore the old keys."""
    for model_name, field_name, new_keys in RENAMED_KEYS:
        if reverse:
            new_keys = {new_key: old_key for old_key, new_key in new_keys.items()}
        rows = apps.get_model("training", model_name).across_clients.using(schema_editor.connection.alias)
        for pk, value in list(rows.values_list("pk", field_name)):
            rows.filter(pk=pk).update(**{field_name: rename_keys(value, new_keys)})


class Migration(migrations.Migration):
    dependencies = [("training", "0002_rename_fields")]

    operations = [migrations.RunPython(rename_stored_keys, partial(rename_stored_keys, reverse=True))]
