"""Renames keys in the stored JSON of the insights app."""

from functools import partial
from typing import Any

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

# JSON field of Analysis, and its keys as old: new. Each old key has one meaning in its field, at any depth.
RENAMED_KEYS = {
    "counts": {"singles": "singleton_count", "most": "maximum"},
    "compactness": {"as_given": "in_original_order"},
    "connectivity": {"islands": "small_components", "rest": "unclustered", "inside": "internal_interactions"},
}


def rename_keys(value: Any, new_keys: dict[str, str]) -> Any:
    """Return the JSON `value` with its keys renamed at every depth."""
    if isinstance(value, dict):
        return {new_keys.get(key, key): rename_keys(element, new_keys) for key, element in value.items()}
    if isinstance(value, list):
        return [rename_keys(element, new_keys) for element in value]
    return value


def rename_stored_keys(apps: Apps, schema_editor: BaseDatabaseSchemaEditor, reverse: bool = False) -> None:
    """Apply RENAMED_KEYS to every row, or with `reverse` restore the old keys."""
    analyses = apps.get_model("insights", "Analysis").across_clients.using(schema_editor.connection.alias)
    for field_name, new_keys in RENAMED_KEYS.items():
        if reverse:
            new_keys = {new_key: old_key for old_key, new_key in new_keys.items()}
        for pk in list(analyses.values_list("pk", flat=True)):
            value = analyses.values_list(field_name, flat=True).get(pk=pk)
            analyses.filter(pk=pk).update(**{field_name: rename_keys(value, new_keys)})


class Migration(migrations.Migration):
    dependencies = [("insights", "0002_rename_fields")]

    operations = [migrations.RunPython(rename_stored_keys, partial(rename_stored_keys, reverse=True))]
