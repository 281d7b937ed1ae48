"""Pagination without a COUNT query, so that its cost does not grow with the total number of rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from django.http import HttpRequest

Row = TypeVar("Row", covariant=True)
MAX_PAGE_NUMBER = 1_000_000


class Sliceable(Protocol[Row]):
    def __getitem__(self, row_slice: slice, /) -> Iterable[Row]: ...


@dataclass(frozen=True)
class Page(Generic[Row]):
    rows: list[Row]
    number: int
    has_next: bool


def paginate_rows(request: HttpRequest, rows: Sliceable[Row], size: int = 25) -> Page[Row]:
    """Return the page of `rows` that `?page=` selects, with up to `size` rows. See partials/pagination.html."""
    page_parameter = request.GET.get("page", "")[:9]
    page_number = min(max(int(page_parameter), 1), MAX_PAGE_NUMBER) if page_parameter.isdecimal() else 1
    # One extra row shows whether there is a next page.
    fetched_rows = list(rows[(page_number - 1) * size : page_number * size + 1])
    return Page(fetched_rows[:size], page_number, has_next=len(fetched_rows) > size)
