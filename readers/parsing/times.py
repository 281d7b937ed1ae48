"""Dates and times as shops write them, in English and Swedish."""

import polars as pl

from readers.fields import TIME
from readers.parsing.strings import map_distinct

# Unix time's 0, the year 1 and MySQL's zeros all denote a missing time.
NO_TIME = r"^(0+(\.0+)?$|000[01]-0[01]-0[01])"
YEAR_RANGE = (1900, 2200)
# The groups of the pattern DATE that hold the year, the month and the day.
DATE_ORDERS = {"day-first": "cba", "month-first": "cab", "year-first": "abc"}
ISO_FORMATS = ("%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f%#z", "%Y-%m-%d %H:%M:%S%.f %#z")
MONTHS = "jan feb mar apr may|maj jun jul aug sep oct|okt nov dec"
ZONE_OFFSET_HOURS = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "bst": 1, "eet": 2, "eest": 3}
ZONE_OFFSET_HOURS |= {"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
WEEKDAY = r"^(mon|tue|wed|thu|fri|sat|sun|mån|tis|ons|tor|fre|lör|sön)\pL*\.?,? (den )?"
DATE = r"^(?<a>[0-9]{1,4}|\pL{3,9})(?<mark>[-/., ]+)(?<b>[0-9]{1,2}|\pL{3,9})[-/., ]+(?<c>[0-9]{1,4})(?:[., -]|at|kl)*$"
TIME_OF_DAY_SUFFIX = r"[\sTt][0-9]{1,2}(:[0-9]{2}.*|(\.[0-9]{2}){1,2}$)"
TIME_OF_DAY = (
    r"^[ t](?<hour>[01]?[0-9]|2[0-3])[:.](?<minute>[0-5][0-9])(?:[:.](?<second>[0-5][0-9](?:[.,][0-9]+)?))?"
    rf" ?(?:(?<half>[ap])\.?m\.?)? ?(?<zone>{'|'.join(ZONE_OFFSET_HOURS)})? ?"
    r"(?:(?<sign>[+-])(?<hours>[0-9]{1,2}):?(?<minutes>[0-9]{2})?)?(?: utc)?$"
)
COMPACT_TIMESTAMP = r"^([0-9]{4})([0-9]{2})([0-9]{2})(?:T?([0-9]{2})([0-9]{2})([0-9]{2})(Z?))?$"
EXCEL_EPOCH_OFFSET_DAYS = 25569  # from a spreadsheet's day 0 to 1970


def parse_times_by_date_order(text: pl.Series, zone: str) -> dict[str, pl.Series]:
    """Return `text` as UTC times for each of `DATE_ORDERS`, with null where it is invalid in that order."""
    times = _parse_numeric_times(text, zone)
    for iso_format in ISO_FORMATS:
        if times.has_nulls() and text.head(3).str.to_datetime(iso_format, strict=False).count():
            times = times.fill_null(convert_to_utc(text.str.to_datetime(iso_format, strict=False, cache=False), zone))
    unparsed_indices = times.is_null().arg_true()
    if unparsed_indices.is_empty():
        return dict.fromkeys(DATE_ORDERS, times)
    times_by_order = _parse_formatted_times(text.gather(unparsed_indices), zone)
    return {order: times.clone().scatter(unparsed_indices, times_by_order[order]) for order in DATE_ORDERS}


def convert_to_utc(times: pl.Series, zone: str) -> pl.Series:
    """Return `times` in UTC, reading naive times in `zone`. A year outside `YEAR_RANGE` gives null."""
    times = times.cast(pl.Datetime("us")) if times.dtype == pl.Date else times.dt.cast_time_unit("us")
    time = pl.when(pl.first().dt.year().is_between(*YEAR_RANGE)).then(pl.first())
    if getattr(times.dtype, "time_zone", None):
        return times.to_frame().select(time.dt.convert_time_zone("UTC")).to_series()

    def localize_times(time: pl.Expr) -> pl.Series:
        local = time.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
        return times.to_frame().select(local.dt.convert_time_zone("UTC")).to_series()

    result = localize_times(time)
    if result.null_count() > times.null_count():  # times in the gap at the start of daylight saving time
        result = result.fill_null(localize_times(time + pl.duration(hours=1)))
    return result


def _parse_numeric_times(text: pl.Series, zone: str) -> pl.Series:
    """Parse Unix time in any unit, and spreadsheet serial day numbers, which are local to `zone`."""
    number = text.cast(pl.Float64, strict=False)
    if (has_digit_groups := text.str.contains(r"^[0-9]{1,3}([,.\s][0-9]{3}){2,}$")).any():  # 978,300,760
        number = text.str.replace_all(r"\D", "").cast(pl.Float64, strict=False).zip_with(has_digit_groups, number)
    if not number.count():
        return pl.Series(dtype=TIME).clear(len(text))
    value = pl.first()
    unix_microseconds = pl.coalesce(
        pl.when(value.is_between(1e8 * units_per_second, 5e9 * units_per_second)).then(value * (1e6 / units_per_second))
        for units_per_second in (1, 1e3, 1e6, 1e9)
    )
    local_microseconds = pl.when(value.is_between(20_000, 80_000)).then(
        ((value - EXCEL_EPOCH_OFFSET_DAYS) * 86_400).round() * 1e6
    )
    candidates = number.to_frame().select(
        unix=unix_microseconds.round().cast(pl.Int64), local=local_microseconds.cast(pl.Int64)
    )
    return candidates["unix"].cast(TIME).fill_null(convert_to_utc(candidates["local"].cast(pl.Datetime("us")), zone))


def _parse_formatted_times(text: pl.Series, zone: str) -> dict[str, pl.Series]:
    """Parse dates and times of day separately, since each has far fewer distinct values than their combination."""
    if not text.str.contains("[-/., ]").all():
        text = text.str.replace(COMPACT_TIMESTAMP, "${1}-${2}-${3} ${4}:${5}:${6}${7}").str.strip_suffix(" ::")
    date_text = text.str.replace(TIME_OF_DAY_SUFFIX, "")
    dates = map_distinct(date_text, _parse_dates).struct.unnest()
    times_of_day = map_distinct(text.str.strip_prefix(date_text), _parse_times_of_day).struct.unnest()
    times_by_order = {}
    for order in DATE_ORDERS:
        local = dates[order] + times_of_day["since_midnight"]
        times_by_order[order] = convert_to_utc(local, zone)
        if times_of_day["offset"].count():
            times_by_order[order] = convert_to_utc(local - times_of_day["offset"], "UTC").fill_null(
                times_by_order[order]
            )
    return times_by_order


def _parse_dates(text: pl.Series) -> pl.Series:
    """Return a struct with each date's midnight for each of `DATE_ORDERS`."""
    text = _normalize_time_text(text).str.replace(WEEKDAY, "").str.replace(r"([0-9])(st|nd|rd|th|:e|:a)\b", "${1}")
    first_part, second_part = pl.col("a"), pl.col("b")
    month_numbers = {name: str(number) for number, names in enumerate(MONTHS.split(), 1) for name in names.split("|")}
    # A leading four-digit year, or a month's name, determines the order.
    unambiguous_cases = [
        (first_part.str.contains("^[0-9]{4}$"), "abc"),
        (first_part.str.contains(r"^\pL"), "cab"),
        (second_part.str.contains(r"^\pL"), "cba"),
    ]
    short_year_first = (pl.col("mark") == "-") & (pl.col("c").str.len_bytes() <= 2)

    def build_date(order: str) -> pl.Expr:
        cases = [*unambiguous_cases, (short_year_first if order == "abc" else pl.lit(True), order)]
        year, month, day = (
            pl.coalesce(pl.when(condition).then(group_names[part]) for condition, group_names in cases)
            for part in range(3)
        )
        year = year.str.replace("^([0-6][0-9])$", "20${1}").str.replace("^([7-9][0-9])$", "19${1}")
        joined = pl.concat_str(year, month.str.head(3).replace(month_numbers), day, separator="-")
        return joined.str.to_datetime("%Y-%m-%d", time_unit="us", strict=False)

    parts = text.str.extract_groups(DATE).struct.unnest()
    return parts.select(**{name: build_date(order) for name, order in DATE_ORDERS.items()}).to_struct()


def _parse_times_of_day(text: pl.Series) -> pl.Series:
    """Return a struct with each time's duration `since_midnight` and any UTC `offset`. Empty text is midnight."""
    parts = _normalize_time_text(text).replace("", " 0:00").str.extract_groups(TIME_OF_DAY).struct.unnest()
    hour, minute, offset_hours, offset_minutes = (
        pl.col(name).cast(pl.Int64) for name in ("hour", "minute", "hours", "minutes")
    )
    hour = pl.when(pl.col("half").is_null()).then(hour).otherwise(hour % 12 + 12 * (pl.col("half") == "p"))
    microseconds = (pl.col("second").str.replace(",", ".").cast(pl.Float64).fill_null(0) * 1e6).round().cast(pl.Int64)
    offset = pl.coalesce(
        (offset_hours * 60 + offset_minutes.fill_null(0)) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1),
        pl.col("zone").replace_strict(ZONE_OFFSET_HOURS, default=None, return_dtype=pl.Int64) * 60,
    )
    return parts.select(
        since_midnight=pl.duration(hours=hour, minutes=minute, microseconds=microseconds),
        offset=pl.duration(minutes=offset),
    ).to_struct()


def _normalize_time_text(text: pl.Series) -> pl.Series:
    return text.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+", " ")
