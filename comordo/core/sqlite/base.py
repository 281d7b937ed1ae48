"""Django's SQLite backend, with migrations that preserve each table's AUTOINCREMENT sequence."""

from typing import Any

from django.db.backends.sqlite3 import base, schema


class SequencePreservingSchemaEditor(schema.DatabaseSchemaEditor):
    """Django alters a table by copying its rows to a new one, which lowers the sequence to the highest remaining key.

    Deleted rows' keys would then be reused, although model files, directories and recommendation ids refer to them.
    """

    def _remake_table(self, model: Any, *args: Any, **kwargs: Any) -> None:
        table = model._meta.db_table
        with self.connection.cursor() as cursor:
            cursor.execute("SELECT MAX(seq) FROM sqlite_sequence WHERE name = %s", [table])
            [sequence_value] = cursor.fetchone()
        super()._remake_table(model, *args, **kwargs)  # type: ignore[misc]
        if sequence_value:
            self.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
            self.execute("INSERT INTO sqlite_sequence (name, seq) VALUES (%s, %s)", [table, sequence_value])


class DatabaseWrapper(base.DatabaseWrapper):
    SchemaEditorClass = SequencePreservingSchemaEditor
