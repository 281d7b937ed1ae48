"""Conditions under which a row is skipped or rejected."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl


@dataclass(frozen=True, eq=False)
class Rule:
    """Rejects, or else skips, the rows for which `condition` is true."""

    condition: pl.Expr
    message: str
    field_name: str | None = None  # the invalid field, whose column name precedes `message` in the reason
    is_rejection: bool = True

    def format_reason(self, column_names: Mapping[str, str]) -> str:
        """Return the reason, naming the field's column in `column_names`, or else the field."""
        if self.field_name is None:
            return self.message
        return f"{column_names.get(self.field_name, self.field_name)} {self.message}"


def apply_rules(rows: pl.DataFrame, rules: Sequence[Rule], column_names: Mapping[str, str]) -> pl.DataFrame:
    """Return `rows` with at most one reason in each: the one that it has, or else that of the first matching rule."""
    matches = rows.select([rule.condition.alias(str(index)) for index, rule in enumerate(rules)])
    skipped, rejected = pl.col("skipped"), pl.col("rejected")
    if rows["rejected"].count():
        rows = rows.with_columns(skipped=pl.when(rejected.is_null()).then(skipped))
    for rule, is_match in zip(rules, matches, strict=True):
        if is_match.any():
            column = rejected if rule.is_rejection else skipped
            applies = pl.lit(is_match) & skipped.is_null() & rejected.is_null()
            rows = rows.with_columns(column.fill_null(pl.when(applies).then(pl.lit(rule.format_reason(column_names)))))
    return rows
