"""The command `comordo tune`."""

import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from comordo.training import parameters
from recommender.algorithms.model_cache import AlgorithmConfig
from recommender.tasks import Task
from tests.support import shops


def run_command(command_line):
    """Run `command_line`, and return its output, decoded if it has `--json`."""
    output = StringIO()
    call_command(*command_line.split(), stdout=output)
    return json.loads(output.getvalue()) if "--json" in command_line else output.getvalue()


@pytest.fixture
def shop(shop):
    return shops.seed_shop(shop)


def test_all_trials_are_stored_and_training_uses_the_best_parameters(shop):
    report = run_command(
        "tune north --algorithm katz-eig --strategy grid --metric f1 --vary k=1:6:1 --param beta=0.5 --json"
    )
    f1_by_k = {trial.parameters["k"]: trial.metrics["f1"] for trial in shop.trials.all()}
    assert list(f1_by_k) == [1, 2, 3, 4, 5, 6]
    assert (report["trials"], report["value"], report["parameters"]["beta"]) == (6, max(f1_by_k.values()), 0.5)
    assert f1_by_k[report["parameters"]["k"]] == report["value"]
    assert not shop.versions.exists()
    assert run_command("train north --algorithm katz-eig --json")["parameters"] == report["parameters"]


def test_trial_and_time_budgets_end_the_search(shop):
    assert run_command("tune north --algorithm ease --strategy annealing --trials 4 --json")["trials"] == 4
    assert run_command("tune north --algorithm ease --strategy random --seconds 0.000001 --json")["trials"] == 1


def test_no_options_tunes_every_task_and_the_next_training_reuses_the_plan(shop):
    report = run_command("tune north --json")
    assert set(report["plan"]) == set(Task)
    assert report["trials"] == shop.trials.count() > 0
    run_command("train north")
    assert shop.versions.get().plan["choices"] == report["plan"]
    assert shop.tuning_runs.count() == 1


def test_strategy_without_algorithm_tunes_and_pins_the_current_algorithm(shop):
    parameters.save_parameter_set(shop, Task.CART, AlgorithmConfig.from_params("ease", max_items=15), "", pinned=True)
    assert "comordo train north\n" in run_command("tune north --task cart --strategy random --trials 3 --pin")
    config = parameters.get_routine_plan(shop)[Task.CART]
    assert (config.algorithm, config.params["max_items"], config.on_orders) == ("ease", 15, True)
    assert config.params in [trial.parameters for trial in shop.trials.all()]


def test_invalid_options_are_rejected_before_a_job_is_created(shop, other_shop):
    for arguments, expected_message in {
        "north --algorithm unknown": "Unknown algorithm",
        "north --algorithm ease --strategy unknown": "Unknown strategy",
        "north --algorithm ease --metric unknown": "Unknown metric",
        "north --algorithm ease --param k=3": "Unknown parameter",
        "north --algorithm ease --task buy-again": "cannot serve",
        "north --algorithm ease --task cart --split time": "Only the personal task",
        "north --algorithm ease --trials 5001": "less than or equal to 5000",
        "north --algorithm ease --seconds nan": "seconds",
        "north --algorithm katz-eig --vary q": "cannot be searched",
        "north --algorithm katz-eig --vary k=5": "NAME=LOW:HIGH",
        "north --algorithm katz-eig --vary k=9:1": "must rise",
        "north --algorithm katz-eig --vary k=1:inf": "finite",
        "north --algorithm katz-eig --vary k=1:1e300:1e-300": "steps",
        "north --algorithm katz-eig --vary beta=0.5:2": "less than or equal to 1",
        "north --algorithm katz-eig --vary k --param k=2": "both held and varied",
        "north --algorithm katz-eig --vary k --vary beta --vary half_life --strategy grid": "9,000 trials",
        "south": "no orders",
    }.items():
        with pytest.raises(CommandError, match=expected_message):
            run_command(f"tune {arguments}")
    assert not shop.jobs.filter(kind="tune").exists()
    assert not shop.tuning_runs.exists()
