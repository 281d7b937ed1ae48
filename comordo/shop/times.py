"""Times, which the shop's tables store as microseconds since 1970 with 0 for none, and their comparison."""

import time
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cached_property
from zoneinfo import ZoneInfo

from comordo.clients.models import Client

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)

# Durations in microseconds.
SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
MAX_ZONE_DIFFERENCE = 26 * HOUR


def get_current_time() -> int:
    """Return the current time in microseconds since 1970."""
    return time.time_ns() // 1000


def to_microseconds(moment: datetime) -> int:
    """Return the aware datetime `moment` in microseconds since 1970."""
    return (moment - EPOCH) // MICROSECOND


def from_microseconds(microseconds: int) -> datetime | None:
    """Return `microseconds` since 1970 as a UTC datetime, or None for 0."""
    return EPOCH + microseconds * MICROSECOND if microseconds else None


class LocalTimes:
    """Compares event times that may lack a time of day, or that were parsed in one of the shop's former time zones."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._zone = client.zone
        self._former_zones = client.former_zones

    @property
    def has_former_zones(self) -> bool:
        return bool(self._former_zones)

    def list_equivalent_times(self, timestamp: int) -> list[int]:
        """Return `timestamp`, and the times that the same clock reading had in each former zone."""
        return [timestamp, *(_move_clock_reading(timestamp, self._zone, zone) for zone in self._former_zones)]

    def is_same_time(self, incoming: int, stored: int) -> bool:
        """Return whether two times can be one moment, if one was truncated to the second, minute or day."""
        if incoming == stored:
            return True
        difference = abs(incoming - stored)
        is_whole_minute = not (incoming % MINUTE and stored % MINUTE)
        if difference > DAY + MAX_ZONE_DIFFERENCE or not (difference < SECOND or is_whole_minute or self._former_zones):
            return False
        zones = [self._zone, *self._former_zones]
        for timestamp, zone in zip(self.list_equivalent_times(incoming), zones, strict=True):
            earlier, later = sorted((timestamp, stored))
            if later - earlier < _get_precision(earlier, zone):
                return True
        return False

    def reinterpret_time(self, timestamp: int, import_id: int, as_of: int) -> int:
        """Return what a stored time would be if its text were read today. `import_id` is 0 for the API."""
        if not (timestamp and self._former_zones):
            return timestamp
        stored_at = self._import_times.get(import_id, as_of)
        zone = next((zone for ended_at, zone in self._zone_periods if stored_at < ended_at), None)
        return _move_clock_reading(timestamp, zone, self._zone) if zone else timestamp

    @cached_property
    def _zone_periods(self) -> list[tuple[int, ZoneInfo]]:
        return [
            (to_microseconds(datetime.fromisoformat(entry["ended_at"])), ZoneInfo(entry["time_zone"]))
            for entry in self._client.time_zone_history
        ]

    @cached_property
    def _import_times(self) -> dict[int, int]:
        return get_import_times(self._client)


def _convert_to_local(timestamp: int, zone: tzinfo) -> datetime:
    return (EPOCH + timestamp * MICROSECOND).astimezone(zone)


def _move_clock_reading(timestamp: int, source_zone: tzinfo, target_zone: tzinfo) -> int:
    """Return the time at which `target_zone` has the wall-clock time that `source_zone` has at `timestamp`."""
    return to_microseconds(_convert_to_local(timestamp, source_zone).replace(tzinfo=target_zone))


def _get_precision(timestamp: int, zone: tzinfo) -> int:
    """Return the coarsest unit, in microseconds, to which `timestamp` may have been truncated in `zone`."""
    if timestamp % MINUTE:
        return 1 if timestamp % SECOND else SECOND
    return DAY if _convert_to_local(timestamp, zone).time() == datetime.min.time() else MINUTE


def get_import_times(client: Client) -> dict[int, int]:
    """Return the time at which each import began, in microseconds, by primary key."""
    return {pk: to_microseconds(created_at) for pk, created_at in client.imports.values_list("pk", "created_at")}
