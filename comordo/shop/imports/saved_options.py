"""Opens a client's files with the reader options that it last used for their layouts (sets of column names)."""

import hashlib
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

from django.conf import settings

from comordo.clients.models import Client
from comordo.core.db import write_transaction
from readers import Contents, Source, open_file
from readers.normalizer.word_mappings import WORD_OPTIONS
from readers.source import check_options_used

# The options that apply to every file of a layout. An encoding or a sheet applies to one file only.
MAPPING_OPTIONS = ("columns", *(option.name for option in WORD_OPTIONS))
SAVED_OPTION_NAMES = {*MAPPING_OPTIONS, "date_order", "decimal_mark", "content", "discount_type"}

OptionOverrides = Mapping[str, Mapping[str, Any]]  # the name of a file, or of one in an archive → its options


def open_files(
    client: Client,
    paths: Sequence[Path],
    reader: str | None = None,
    options: Mapping[str, Any] | None = None,
    corrections: Sequence[OptionOverrides] = (),
) -> list[tuple[Path, Contents]]:
    """Return each of `paths` with its contents.

    `options` apply to all files, and extend the saved mappings. Each path's item of `corrections` replaces them.
    """
    options = options or {}
    opened_files = []
    for path, overrides in zip_longest(paths, corrections[: len(paths)]):
        arguments: dict[str, Any] = {
            "reader": reader,
            "zone": client.time_zone,
            "plugin_folders": [settings.PLUGINS_DIR],
        }
        contents = open_file(path, options=options, corrections=overrides, shared=True, **arguments)
        contents.sources[:] = [
            _apply_saved_options(client, source, (overrides or {}).get(source.name, {})) for source in contents.sources
        ]
        opened_files.append((path, contents))
    check_options_used(options, [source for _, contents in opened_files for source in contents.sources])
    return opened_files


def save_options(client: Client, source: Source) -> None:
    """Save the options that were set on `source`, for later files of `client` with the same layout."""
    if options := source.options.model_dump(exclude_unset=True, include=SAVED_OPTION_NAMES):
        with write_transaction(client.pk):
            values = {"reader": source.reader, "options": options}
            client.saved_options.update_or_create(layout=_compute_layout_digest(source), defaults=values)


def _compute_layout_digest(source: Source) -> str:
    return hashlib.sha256("\n".join([source.reader, *sorted(source.columns)]).encode()).hexdigest()


def _apply_saved_options(client: Client, source: Source, overrides: Mapping[str, Any]) -> Source:
    """Return `source` with its layout's saved options as defaults. Mappings are merged, unless in `overrides`."""
    saved = client.saved_options.filter(layout=_compute_layout_digest(source)).first()
    if saved is None:
        return source
    explicit_options = source.options.model_dump(exclude_unset=True)
    merged_names = [
        name for name in MAPPING_OPTIONS if name in explicit_options and name in saved.options and name not in overrides
    ]
    return source.with_options(
        saved.options | explicit_options | {name: saved.options[name] | explicit_options[name] for name in merged_names}
    )
