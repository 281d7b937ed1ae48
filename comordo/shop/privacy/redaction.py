"""Redacts a customer's identifiers from reports and logs, where a file name or a quoted cell may contain them."""

import re
from collections.abc import Collection
from typing import Any

from django.db.models import QuerySet

from comordo.clients.models import Client
from comordo.jobs.models import Job

REDACTED_TEXT = "[erased]"
MIN_IDENTIFIER_LENGTH = 5  # a shorter id, such as 42, is indistinguishable from a count or a time


def redact_identifiers(client: Client, texts: Collection[str]) -> None:
    """Replace each of `texts` by REDACTED_TEXT in the jobs, imports and audit log of `client`.

    Call it inside a transaction. Unfinished jobs are skipped, since they need the names of their files.
    """
    identifiers = sorted((text for text in texts if len(text) >= MIN_IDENTIFIER_LENGTH), key=len, reverse=True)
    if not identifiers:
        return
    pattern = re.compile(rf"(?<![^\W_])(?:{'|'.join(map(re.escape, identifiers))})(?![^\W_])", re.IGNORECASE)
    jobs = client.jobs.exclude(status__in=Job.UNFINISHED)
    _redact_fields(jobs, ["title", "arguments", "stage", "log", "error", "result"], pattern)
    _redact_fields(client.imports.all(), ["title", "report"], pattern)
    # The rest of the audit log is about the team, and must not be altered.
    _redact_fields(client.audit_log_entries.filter(text__contains="import"), ["text"], pattern)
    for field in ("file", "reason"):
        for text in list(client.rejected_rows.values_list(field, flat=True).distinct()):
            if pattern.search(text):
                client.rejected_rows.filter(**{field: text}).update(**{field: pattern.sub(REDACTED_TEXT, text)})


def _redact_fields(rows: QuerySet[Any], fields: list[str], pattern: re.Pattern[str]) -> None:
    for pk, *values in list(rows.values_list("pk", *fields)):
        if (redacted_values := _redact_value(values, pattern)) != values:
            for field, value in zip(fields, redacted_values, strict=True):
                max_length = rows.model._meta.get_field(field).max_length
                rows.filter(pk=pk).update(**{field: value[:max_length] if max_length else value})


def _redact_value(value: Any, pattern: re.Pattern[str]) -> Any:
    """Return the JSON `value` with each match of `pattern` in its strings replaced."""
    if isinstance(value, list):
        return [_redact_value(item, pattern) for item in value]
    if isinstance(value, dict):
        # Keys never hold user data, and an id such as "stored" must not alter a report's structure.
        return {key: _redact_value(item, pattern) for key, item in value.items()}
    return pattern.sub(REDACTED_TEXT, value) if isinstance(value, str) else value
