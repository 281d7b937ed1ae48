"""Reporting days across changes of time zone."""

from datetime import date, datetime, timedelta

import pytest

from comordo.clients.models import Client
from comordo.clients.time_zones import TimeZoneHistory
from comordo.shop.times import to_microseconds

CHANGE_TIME = datetime.fromisoformat("2026-03-10T10:30:00+00:00")


def build_history(*zone_names):
    *former_names, current_name = zone_names
    entries = [
        {"time_zone": name, "ended_at": (CHANGE_TIME + timedelta(minutes=index)).isoformat()}
        for index, name in enumerate(former_names)
    ]
    return TimeZoneHistory(Client(time_zone=current_name, time_zone_history=entries))


@pytest.mark.parametrize(
    ("zone_names", "expected_day"),
    [
        (["UTC", "Pacific/Kiritimati"], date(2026, 3, 16)),
        (["UTC", "Pacific/Pago_Pago"], date(2026, 3, 14)),
        (["UTC", "Pacific/Kiritimati", "Pacific/Pago_Pago", "UTC"], date(2026, 3, 15)),
    ],
)
def test_new_zone_applies_after_the_day_of_the_change_and_days_never_decrease(zone_names, expected_day):
    history = build_history(*zone_names)
    days = [history.get_day(to_microseconds(CHANGE_TIME + timedelta(hours=hours))) for hours in range(-10, 121)]
    assert days[:24] == [date(2026, 3, 10)] * 24
    assert days[24] == date(2026, 3, 11)
    assert days == sorted(days)
    assert days[-1] == expected_day
