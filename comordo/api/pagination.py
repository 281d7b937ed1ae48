"""Cursor pagination. A cursor is the sort key of a page's last row, so concurrent inserts do not shift pages."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from django.db.models import Model, QuerySet
from pydantic import BaseModel, Field, create_model
from rest_framework.response import Response

from comordo.api.serialization import RequestModel

Row = TypeVar("Row")
ModelRow = TypeVar("ModelRow", bound=Model)


class PageQuery(RequestModel):
    """The query parameters of a paginated endpoint."""

    limit: int = Field(100, ge=1, le=1000, description="Rows to a page.")
    cursor: str | None = Field(
        None, pattern=r"^-?[0-9]{1,18}_[0-9]{1,18}$", description="The `next` of the page before."
    )

    @property
    def cursor_key(self) -> tuple[int, int] | None:
        """The decoded cursor: the sort value (0 for an order by primary key) and the primary key."""
        if self.cursor is None:
            return None
        sort_value, pk = self.cursor.split("_")
        return int(sort_value), int(pk)

    def build_page(
        self, rows: Sequence[Row], get_cursor_key: Callable[[Row], tuple[int, int]], serialize_row: Callable[[Row], Any]
    ) -> Response:
        """Return a page of `rows`, which must have `limit + 1` entries if there is a next page."""
        page_rows = rows[: self.limit]
        cursor = "{}_{}".format(*get_cursor_key(page_rows[-1])) if len(rows) > self.limit else None
        return Response({"items": [serialize_row(row) for row in page_rows], "next": cursor})

    def paginate_queryset(
        self, rows: QuerySet[ModelRow], serialize_row: Callable[[ModelRow], Any], *, newest_first: bool = True
    ) -> Response:
        """Return the page of `rows` after the cursor, ordered by primary key."""
        if cursor_key := self.cursor_key:
            rows = rows.filter(pk__lt=cursor_key[1]) if newest_first else rows.filter(pk__gt=cursor_key[1])
        ordered_rows = rows.order_by("-pk" if newest_first else "pk")
        return self.build_page(list(ordered_rows[: self.limit + 1]), lambda row: (0, row.pk), serialize_row)


def create_page_model(item_model: type[BaseModel]) -> type[BaseModel]:
    """Return the model of a page of `item_model`, for the OpenAPI schema."""
    cursor = Field(description="The `cursor` of the next page; null on the last.")
    return create_model(f"{item_model.__name__}Page", items=(list[item_model], ...), next=(str | None, cursor))  # type: ignore[valid-type]
