"""Dumps and loads any model's rows in a database-independent format: JSON Lines, with a batch of rows on each line."""

import json
from base64 import b64encode
from itertools import islice
from typing import IO, Any

from django.apps.registry import Apps
from django.db import connection, models

from comordo.core.db import BULK_BATCH_SIZE, IS_POSTGRES, bulk_insert, execute_sql
from comordo.operations.backup.archive import RowProgressCallback, TableManifest

# Their rows are transient state of one running installation.
EXCLUDED_MODELS = {"django_q.OrmQ", "django_q.Task", "jobs.Worker", "sessions.Session"}
JSON_NATIVE_FIELDS = models.IntegerField, models.FloatField, models.BooleanField, models.TextField, models.CharField

ModelClass = type[models.Model]


def get_models_by_label(apps: Apps) -> dict[str, ModelClass]:
    """Return every model in `apps` that has its own table, including automatic many-to-many models."""
    return {model._meta.label: model for model in apps.get_models(include_auto_created=True) if not model._meta.proxy}


def dump_table(model: ModelClass, file: IO[bytes], on_progress: RowProgressCallback) -> TableManifest:
    """Write all rows of `model` to `file`, and return the table's entry for the backup's manifest."""
    columns = [field.attname for field in model._meta.concrete_fields]
    rows = model._base_manager.order_by("pk").values_list(*columns).iterator(BULK_BATCH_SIZE)
    row_count = 0
    while batch := list(islice(rows, BULK_BATCH_SIZE)):
        file.write(json.dumps(batch, default=_encode_value, separators=(",", ":")).encode() + b"\n")
        row_count += len(batch)
        on_progress(len(batch))
    return TableManifest(columns=columns, row_count=row_count, sequence_value=_get_sequence_value(model))


def load_table(model: ModelClass, table: TableManifest, file: IO[bytes], on_progress: RowProgressCallback) -> None:
    """Insert the rows in `file` into the table of `model` and restore its sequence, in the caller's transaction."""
    fields: list[Any] = [model._meta.get_field(name) for name in table.columns]
    encoded_fields = [
        (index, field)
        for index, field in enumerate(fields)
        if not (field.is_relation or isinstance(field, JSON_NATIVE_FIELDS))
    ]
    for line in file:
        rows = json.loads(line)
        for index, field in encoded_fields:
            for row in rows:
                row[index] = _decode_value(field, row[index])
        bulk_insert(model._meta.db_table, [field.column for field in fields], rows)
        on_progress(len(rows))
    if table.sequence_value:
        _set_sequence_value(model, table.sequence_value)


def _encode_value(value: object) -> str:
    """Return the string form of a `value` that JSON has no type for."""
    return b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)


def _decode_value(field: Any, value: Any) -> Any:
    """Convert the JSON `value` to the database's representation for `field`."""
    if value is None and field.null:
        return None
    if isinstance(field, models.JSONField):
        return json.dumps(value)
    if isinstance(field, models.BinaryField):
        return bytes(field.to_python(value))
    return field.get_db_prep_save(field.to_python(value), connection)


def _get_sequence_value(model: ModelClass) -> int | None:
    """Return the highest primary key that was ever assigned for `model`, or None if none was."""
    if not (auto_field := model._meta.auto_field):
        return None
    table = model._meta.db_table
    with connection.cursor() as cursor:
        if IS_POSTGRES:
            cursor.execute("SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, %s))", [table, auto_field.column])
        else:
            cursor.execute("SELECT MAX(seq) FROM sqlite_sequence WHERE name = %s", [table])
        return cursor.fetchone()[0]


def _set_sequence_value(model: ModelClass, sequence_value: int) -> None:
    """Make new primary keys of `model` continue after `sequence_value`."""
    table = model._meta.db_table
    if IS_POSTGRES:
        execute_sql("SELECT setval(pg_get_serial_sequence(%s, %s), %s)", table, model._meta.pk.column, sequence_value)
    else:
        execute_sql("DELETE FROM sqlite_sequence WHERE name = %s", table)
        execute_sql("INSERT INTO sqlite_sequence (name, seq) VALUES (%s, %s)", table, sequence_value)
