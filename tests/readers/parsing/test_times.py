"""Date and time formats, and inference of the date order."""

from datetime import UTC, datetime

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from readers import ReadError
from readers.parsing.times import parse_times_by_date_order

ZONE = "Europe/Stockholm"
TEXTS_BY_TIME = {
    datetime(2026, 3, 23, 14, 5, tzinfo=UTC): [
        *("2026-03-23 15:05:00", "2026-03-23T15:05", "2026-03-23T14:05:00.000Z", "2026-03-23 09:05:00 -0500"),
        *("2026-03-23 14:05:00 UTC", "2026-03-23 19:35+05:30", "23/3/2026 15:05", "3/23/26 3:05\u202fPM"),
        *("23.03.2026 15.05", "March 23rd, 2026 at 3:05 pm", "måndag 23 mars 2026 kl. 15:05", "23-Mar-26 15:05"),
        *("Mon, 23 Mar 2026 14:05:00 GMT", "1774274700", "1774274700000", "1774274700000000", "1,774,274,700"),
        *("20260323150500", "20260323T140500Z", "46104.628472222"),
    ],
    datetime(2026, 5, 22, 22, tzinfo=UTC): ["2026-05-23", "20260523", "23 maj 2026", "2026/5/23", "46165"],
    datetime(2026, 3, 29, 1, 30, tzinfo=UTC): ["2026-03-29 02:30:00"],  # skipped by daylight saving time
    datetime(2026, 10, 25, 0, 30, tzinfo=UTC): ["2026-10-25 02:30:00"],  # repeated by daylight saving time
    None: ["2026-02-30", "31/31/2026", "2026-03-23 25:00", "soon", "7", "0001-01-01T00:00:00Z", "9999-01-01"],
}


def format_date_csv(*texts):
    return "user_id,item_id,date\n" + "".join(f"1,a,{text}\n" for text in texts)


def parse_in_all_orders(*texts):
    return [set(row) - {None} for row in pl.DataFrame(parse_times_by_date_order(pl.Series(texts), ZONE)).rows()]


@pytest.mark.parametrize("time", TEXTS_BY_TIME)
def test_unambiguous_time_parses_to_one_value_alone_and_in_a_column(time):
    expected = [{time} - {None}] * len(TEXTS_BY_TIME[time])
    assert [parse_in_all_orders(text)[0] for text in TEXTS_BY_TIME[time]] == expected
    assert parse_in_all_orders(*TEXTS_BY_TIME[time]) == expected


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.datetimes(datetime(1980, 1, 1), datetime(2060, 1, 1)), min_size=1, max_size=20))
def test_strftime_output_round_trips(times):
    formats = {"day-first": "%d/%m/%y %H:%M:%S.%f", "month-first": "%m-%d-%Y %I:%M:%S.%f %p"}
    for order, time_format in (formats | {"year-first": "%y-%m-%d %H:%M:%S.%f"}).items():
        parsed_times = parse_times_by_date_order(pl.Series([time.strftime(time_format) for time in times]), "UTC")[
            order
        ]
        assert parsed_times.to_list() == [time.replace(tzinfo=UTC) for time in times]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.text("0123456789-/.:, TZ+apmé٣", max_size=25) | st.text(max_size=12), max_size=20))
def test_arbitrary_text_parses_without_error(texts):
    assert {len(times) for times in parse_times_by_date_order(pl.Series(texts, dtype=pl.String), ZONE).values()} == {
        len(texts)
    }


@pytest.mark.parametrize(("last_date", "month"), [("23/03/2026", 2), ("03/23/2026", 3)])
def test_date_order_is_inferred_from_the_last_row(read_file, small_blocks, last_date, month):
    assert read_file(format_date_csv(*["03/02/2026"] * 30, last_date)).events["timestamp"][0].month == month


@pytest.mark.parametrize("other_dates", [["04/04/2026"], ["23/03/2026", *["04/04/2026"] * 30, "03/23/2026"]])
def test_ambiguous_date_requires_date_order(read_file, small_blocks, other_dates):
    with pytest.raises(
        ReadError, match=r"03/02/2026 on line 2 .* Set date_order to day-first or month-first"
    ) as error_info:
        read_file(format_date_csv("03/02/2026", *other_dates))
    assert error_info.value.option == "date_order"


def test_date_invalid_in_the_selected_order_is_rejected(read_file):
    events = read_file(
        format_date_csv("03/02/2026", "03/23/2026", "0000-00-00 00:00:00"), date_order="day-first"
    ).events
    assert events.select("timestamp", "rejected").rows() == [
        (datetime(2026, 2, 3, tzinfo=UTC), None),
        (None, "date must be a date"),
        (None, None),
    ]
