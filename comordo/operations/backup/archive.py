"""The layout of a backup's zip file, and its manifest. Member names and field aliases are part of the stored format."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime

from pydantic import BaseModel, ConfigDict, Field

FORMAT_VERSION = 1
MANIFEST_MEMBER = "backup.json"
SECRET_KEY_MEMBER = "secret-key"

RowProgressCallback = Callable[[int], object]  # takes the number of rows in the batch just processed


class TableManifest(BaseModel):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    columns: list[str] = Field(alias="columns")
    row_count: int = Field(alias="rows")
    sequence_value: int | None = Field(alias="last_key")  # the highest primary key ever assigned; never reused


class BackupManifest(BaseModel):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    format_version: int = Field(alias="format")
    created_at: datetime = Field(alias="created_at")
    migrations: list[tuple[str, str]] = Field(alias="migrations")
    tables: dict[str, TableManifest] = Field(alias="tables")  # by model label, as of `migrations`
    # Directory relative to COMORDO_HOME → file name → modification time in nanoseconds.
    directories: dict[str, dict[str, int]] = Field(alias="folders")


@dataclass(frozen=True)
class BackupSummary:
    """The counts in a backup. The field names are the keys of the commands' `--json` output."""

    created_at: datetime
    clients: int
    rows: int
    files: int
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def from_manifest(cls, manifest: BackupManifest, warnings: list[str]) -> "BackupSummary":
        """Count the clients, rows and files that `manifest` lists."""
        row_count = sum(table.row_count for table in manifest.tables.values())
        file_count = sum(map(len, manifest.directories.values()))
        return cls(manifest.created_at, manifest.tables["clients.Client"].row_count, row_count, file_count, warnings)


def get_table_member(model_label: str) -> str:
    """Return the name of the zip member that holds the rows of the model `model_label`."""
    return f"tables/{model_label}.jsonl"
