"""A client's time zones over time. Times are microseconds since 1970."""

from bisect import bisect_right
from datetime import date, datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from comordo.clients.models import Client

SECOND = 1_000_000


class _Interval(NamedTuple):
    """From `start_time` until the next interval, reporting days are dates in `zone`, but not before `min_day`."""

    start_time: int
    zone: ZoneInfo
    min_day: date


class TimeZoneHistory:
    """Assigns times to reporting days, such that changing the time zone alters neither a past day nor the current one.

    The day of a change ends at midnight in the former zone, and the reporting day never decreases.
    """

    def __init__(self, client: Client) -> None:
        entries = client.time_zone_history
        self.zones = [*(ZoneInfo(entry["time_zone"]) for entry in entries), client.zone]
        self.change_times = [round(datetime.fromisoformat(entry["ended_at"]).timestamp() * SECOND) for entry in entries]
        self._intervals = [_Interval(0, self.zones[0], date.min)]
        for change_time, zone in zip(self.change_times, self.zones[1:], strict=True):
            day, start_time = self.get_day(change_time), self.get_day_end(change_time)
            self._intervals = [interval for interval in self._intervals if interval.start_time <= change_time]
            self._intervals.append(_Interval(start_time, zone, day + timedelta(1)))

    def get_zone_index(self, timestamp: int) -> int:
        """Return the index in `zones` of the zone that was configured at `timestamp`."""
        return bisect_right(self.change_times, timestamp)

    def get_day(self, timestamp: int) -> date:
        """Return the reporting day of `timestamp`."""
        interval = self._get_interval(timestamp)
        return max(get_local_date(timestamp, interval.zone), interval.min_day)

    def get_day_end(self, timestamp: int) -> int:
        """Return the time at which the reporting day of `timestamp` ends."""
        return get_midnight(self.get_day(timestamp) + timedelta(1), self._get_interval(timestamp).zone)

    def _get_interval(self, timestamp: int) -> _Interval:
        index = bisect_right(self._intervals, timestamp, lo=1, key=lambda interval: interval.start_time)
        return self._intervals[index - 1]


def get_local_date(timestamp: int, zone: ZoneInfo) -> date:
    """Return the date of `timestamp` in `zone`."""
    return datetime.fromtimestamp(timestamp // SECOND, zone).date()


def get_midnight(day: date, zone: ZoneInfo) -> int:
    """Return the time at which `day` begins in `zone`."""
    return int(datetime.combine(day, time(), zone).timestamp()) * SECOND
