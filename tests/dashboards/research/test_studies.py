"""The study forms, result pages, downloads and the comparison of clients."""

import csv
import json
import re
from html import unescape

import pytest

from comordo.jobs.foreground import run_in_foreground
from comordo.training.studies.config import StudyConfig, StudyKind
from dashboards.research import urls
from dashboards.research.forms.studies import list_study_algorithms
from tests.support import shops

RESEARCH_URL = "/clients/north/research/"
SMALL_STUDY_FIELDS = {
    "range-k-high": 4,
    "range-beta-low": 0.2,
    "range-beta-step": 0.4,
    "split": "random",
    "repeats": 2,
    "trials": 5,
}


@pytest.fixture
def shop(shop):
    return shops.seed_shop(shop)


@pytest.fixture
def run_study(shop, submit_form):
    """Return a function that submits a small study of `kind`, runs its job, and returns the URL of its page."""

    def submit_and_run(kind, overrides=None):
        url = submit_form(f"{RESEARCH_URL}new/{kind}/", SMALL_STUDY_FIELDS | (overrides or {})).url
        run_in_foreground(shop.jobs.first())
        return url

    return submit_and_run


def parse_figures(response):
    """Return the Plotly traces of each figure in `response`, by the figure's title."""
    matches = re.findall(r'aria-label="([^"]*)" style="[^"]*" data-figure="([^"]*)"', response.text)
    return {unescape(title): json.loads(unescape(figure))["data"] for title, figure in matches}


def parse_csv(response):
    return list(csv.DictReader(response.getvalue().decode("utf-8-sig").splitlines()))


def test_surface_figures_match_trials_csv(client, run_study):
    url = run_study("surface")
    traces_by_title, rows = parse_figures(client.get(f"{url}?metric=f1")), parse_csv(client.get(f"{url}trials.csv"))
    grid = {(int(row["k"]), float(row["beta"])): float(row["f1"]) for row in rows if row["series"] == "grid"}
    for base_trace in (traces_by_title["Heat map"][0], traces_by_title["Surface"][0]):
        assert (base_trace["x"], base_trace["y"]) == ([1, 2, 3, 4], [0.2, 0.6, 1])
        assert base_trace["z"] == [
            pytest.approx([grid[k, beta] for k in base_trace["x"]], abs=1e-6) for beta in base_trace["y"]
        ]
    traces_by_name = {trace.get("name"): trace for trace in traces_by_title["Heat map"]}
    assert traces_by_name["Best"]["customdata"] == pytest.approx([max(float(row["f1"]) for row in rows)], abs=1e-6)
    assert traces_by_name["Path"]["customdata"] == sorted(traces_by_name["Path"]["customdata"])
    assert traces_by_title["F1 against k"][0]["x"] == [1, 2, 3, 4]


def test_small_last_term_is_not_rounded_to_zero(client, shop, run_study):
    assert "5.9e-06" in client.get(run_study("training-curve", {"iterations": 10})).text


def test_trade_off_caption_names_its_time_axis(client, shop, run_study):
    assert (
        "Across is the time to recommend."
        in client.get(run_study("algorithms", {"compared_methods": ["ease", "popular"]})).text
    )


@pytest.mark.parametrize(
    ("kind", "overrides", "expected_titles", "csv_name"),
    [
        ("search", {}, {"Trials in 3D", "Heat map", "The search's progress"}, "trials"),
        ("slices", {}, {"NDCG against k", "NDCG against beta (β)"}, "trials"),
        ("training-curve", {"iterations": 3}, {"NDCG against iterations", "Convergence"}, "rows"),
        ("learning-curve", {"compared_methods": ["popular"]}, {"Time against the amount of data"}, "rows"),
        (
            "strategies",
            {"compared_methods": ["grid", "hill"]},
            {"NDCG by strategy", "Time to tune, on a log scale"},
            "rows",
        ),
        ("algorithms", {"compared_methods": ["ease", "popular"]}, {"NDCG by algorithm", "Time to recommend"}, "rows"),
    ],
)
def test_each_study_kind_renders_figures_exports_csv_and_can_be_repeated(
    client, shop, run_study, submit_form, kind, overrides, expected_titles, csv_name
):
    url = run_study(kind, overrides)
    assert expected_titles <= parse_figures(client.get(f"{url}?metric=joy&x=nothing&page=x")).keys()
    assert all(0 <= float(row["ndcg"]) <= 1 for row in parse_csv(client.get(f"{url}{csv_name}.csv")) or [{}])
    assert url in client.get(f"/clients/north/jobs/{shop.jobs.first().pk}/").text
    submit_form(f"{url}again/")
    repeated_study, original_study = shop.tuning_runs.all()
    assert repeated_study.options == original_study.options


def test_automatic_tuning_plots_best_trials_of_selected_task(client, shop, run_study):
    url = run_study("automatic")
    for task in ("personal", "cart"):
        values = sorted((trial.metrics["f1"] for trial in shop.trials.filter(task=task)), reverse=True)
        ((bars,),) = parse_figures(client.get(url, {"task": task, "metric": "f1"})).values()
        assert bars["x"] == values[:15]
    assert "kept until newer ones" in client.post(f"{url}delete/", follow=True).text


def test_client_comparison_uses_latest_study(client, run_study):
    assert "Nothing to set side by side" in client.get(f"{RESEARCH_URL}across/").text
    for algorithm in ("ease", "popular"):
        run_study("algorithms", {"compared_methods": [algorithm], "strategy": ""})
    (bar,) = parse_figures(client.get("/clients/north/research/across/?metric=f1"))["F1 by client"]
    (row,) = parse_csv(client.get(f"{RESEARCH_URL}across.csv"))
    assert (bar["name"], bar["x"], bar["y"]) == ("popular", ["north"], [pytest.approx(float(row["f1"]))])


def test_default_study_form_is_valid_for_every_algorithm(shop, submit_form):
    for kind in (StudyKind.SEARCH, StudyKind.TRAINING):
        for algorithm in list_study_algorithms(kind):
            assert submit_form(f"{RESEARCH_URL}new/{kind}/?algorithm={algorithm}").status_code == 302, (kind, algorithm)
            assert StudyConfig.parse_values(shop.tuning_runs.first().options).algorithm == algorithm


def test_invalid_form_shows_error_and_starts_no_study(shop, submit_form):
    for overrides, expected_error in [
        ({"range-beta": []}, "exactly two parameters"),
        ({"range-k-low": ""}, "from where and to where"),
        ({"range-k-high": 5000}, "Use longer steps"),
        ({"range-beta-high": 7}, "less than or equal to 1"),
        ({"value-k": "many"}, "Enter a whole number"),
        ({"test_share": 99}, "less than or equal to 45"),
        ({"max_users": 0}, "greater than or equal to 1"),
        ({"task": "cart", "split": "time"}, "Only the personal task"),
    ]:
        assert expected_error in submit_form(f"{RESEARCH_URL}new/surface/", overrides).text, overrides
    assert "at least one to compare" in submit_form(f"{RESEARCH_URL}new/algorithms/", {"compared_methods": []}).text
    assert not shop.tuning_runs.exists()


def test_queued_study_can_be_polled_stopped_and_deleted(client, shop, submit_form):
    url = submit_form(f"{RESEARCH_URL}new/slices/").url
    poll_url = unescape(re.search(r'id="live"[^>]*hx-get="([^"]*)"', client.get(url).text)[1])
    assert client.get(poll_url).status_code == 204
    trial_fields = {"number": 1, "task": "personal", "algorithm": "katz-eig", "series": "k", "seconds": 0.1}
    shop.trials.create(run=shop.tuning_runs.get(), parameters={"k": 1}, metrics={"ndcg": 0.25}, **trial_fields)
    assert parse_figures(client.get(poll_url))["NDCG against k"][0]["y"] == [0.25]
    assert "Stop it first" in client.post(f"{url}delete/", follow=True).text
    assert "It was stopped" in client.post(f"{url}stop/", follow=True).text
    assert client.get(f"{url}state/").headers["HX-Refresh"] == "true"
    assert client.get(url.replace("north", "south")).status_code == 404
    client.post(f"{url}delete/")
    assert not shop.trials.exists()


def test_research_urls_are_forbidden_to_non_staff(client, owner):
    client.force_login(owner)
    for route in urls.urlpatterns:
        url = RESEARCH_URL + re.sub("<.*?>", "1", str(route.pattern))
        assert (client.get(url).status_code, client.post(url).status_code) == (403, 403), url
