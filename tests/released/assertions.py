"""Compares current outputs with those that the release recorded in `expected.json`."""

from urllib.parse import parse_qs

import pytest

from tests.released.installation import EXPECTED


def assert_matches_recorded(actual, expected, path="output"):
    """Assert that `actual` equals `expected`, allowing additional dictionary keys and float32 rounding."""
    if isinstance(expected, dict):
        assert expected.keys() <= actual.keys(), path
        for key, value in expected.items():
            assert_matches_recorded(actual[key], value, f"{path}[{key!r}]")
    elif isinstance(expected, list):
        assert len(actual) == len(expected), path
        for index, value in enumerate(expected):
            assert_matches_recorded(actual[index], value, f"{path}[{index}]")
    elif isinstance(expected, float):
        assert actual == pytest.approx(expected, rel=1e-6, abs=1e-4), path
    else:
        assert actual == expected, path


def assert_recorded_outputs(installation):
    """Assert that the stats and every recorded API response are unchanged."""
    for slug in ("garden", "visitors"):
        api = installation.create_api_client(slug)
        for url, expected in EXPECTED[slug]["responses"].items():
            path, _, query = url.partition("?")
            actual = api.get(path, **parse_qs(query))
            if path == "jobs":
                # A migration may queue jobs of its own, which are listed first.
                actual["items"] = actual["items"][-len(expected["items"]) :]
            assert_matches_recorded(actual, expected, url)
    assert_matches_recorded(installation.run_command("stats", "garden"), EXPECTED["garden"]["stats"], "stats")
    assert installation.run_command("stats", "merged")["purchases"] == EXPECTED["merged"]["stats"]["purchases"]
