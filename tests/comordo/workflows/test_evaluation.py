"""`comordo evaluate`, which must not access the database."""

import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from recommender import Interactions, evaluation
from tests.recommender import shops


@pytest.fixture(scope="module")
def data_directory(tmp_path_factory):
    data_directory, events = (
        tmp_path_factory.mktemp("evaluate"),
        shops.generate_orders(shops.compute_taste_weights, 100, 400).events,
    )
    rows = zip(events.user, events.item, events.time.astype("datetime64[s]"), strict=True)
    lines = [f"u{user:03},p{item:03},{time}" for user, item, time in rows]
    (data_directory / "orders.csv").write_text("\n".join(["customer_id,product_id,timestamp", *lines]))
    lines = [f"p{item:03},Group {item % 4}" for item in shops.ITEMS]
    (data_directory / "products.csv").write_text("\n".join(["product_id,category", *lines]))
    return data_directory


def run_evaluate_command(data_directory, command_line):
    arguments = [
        str(data_directory / argument) if argument.endswith(".csv") else argument for argument in command_line.split()
    ]
    call_command("evaluate", *arguments, "--json", stdout=(output := StringIO()))
    return json.loads(output.getvalue())


def test_command_reports_the_same_metrics_as_the_library(data_directory):
    report = run_evaluate_command(data_directory, "orders.csv --algorithm katz-eig --param k=4 --split random --seed 2")
    events = shops.generate_orders(shops.compute_taste_weights, 100, 400).events
    data = Interactions.from_columns(events.user, events.item)
    expected = evaluation.evaluate(data, "katz-eig", {"k": 4}, seed=2).metrics
    assert (report["f1"], report["ndcg"], report["params"]["k"]) == (expected.f1, expected.ndcg, 4)


def test_timestamped_data_uses_a_time_split_and_automatic_beats_popular(data_directory):
    automatic, popular = (
        run_evaluate_command(data_directory, "orders.csv"),
        run_evaluate_command(data_directory, "orders.csv --algorithm popular"),
    )
    assert automatic["split"] == "time"
    assert automatic["ndcg"] > 1.5 * popular["ndcg"]


def test_catalogue_and_filters_are_applied(data_directory):
    report = run_evaluate_command(
        data_directory, "orders.csv products.csv --algorithm content --split random --max-users 60"
    )
    assert report["users"] == 60
    assert report["hit_rate"] > 0.3


@pytest.mark.parametrize(
    ("command_line", "expected_message"),
    [
        ("orders.csv --algorithm guess", "The algorithms are"),
        ("orders.csv --algorithm ease --param k=3", "Unknown parameter"),
        ("orders.csv --param k=3", "chooses its own"),
        ("orders.csv --algorithm content", "needs a catalogue"),
        ("orders.csv --max-users none-at-all", "max_users"),
        ("orders.csv --seed -1", "negative"),
        ("missing.csv", "missing.csv"),
        ("products.csv", "no purchases"),
    ],
)
def test_invalid_arguments_raise_a_command_error(data_directory, command_line, expected_message):
    with pytest.raises(CommandError, match=expected_message):
        run_evaluate_command(data_directory, command_line)
