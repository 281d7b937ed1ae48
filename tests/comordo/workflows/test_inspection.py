"""`comordo show`, which prints one customer's history and recommendations."""

import json

import pytest
from django.core.management import CommandError, call_command


def test_show_prints_history_and_recommendations(trained_shop, capsys):
    call_command("show", trained_shop.slug, "c1", "-n", "2", "--json")
    report = json.loads(capsys.readouterr().out)
    assert (report["known"], bool(report["history"]), len(report["items"])) == (True, True, 2)

    call_command("show", trained_shop.slug, "c1", "-n", "2")
    output = capsys.readouterr().out
    assert output.startswith("Latest history")
    assert all(item["product_id"] in output for item in report["history"] + report["items"])

    call_command("show", trained_shop.slug, "unknown-customer")
    assert "has no such customer" in capsys.readouterr().out
    with pytest.raises(CommandError, match="has these placements"):
        call_command("show", trained_shop.slug, "c1", "--placement", "missing")
