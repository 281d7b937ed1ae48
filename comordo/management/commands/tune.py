"""`comordo tune`: searches for hyperparameters in the foreground."""

from argparse import ArgumentParser
from typing import Any

from comordo.clients.models import Client
from comordo.core.declarations import parse_assignments
from comordo.core.errors import ApplicationError
from comordo.jobs.foreground import run_in_foreground
from comordo.management import base
from comordo.training.models import AUTOMATIC, ParameterSet
from comordo.training.studies.config import DEFAULT_STRATEGY
from comordo.training.studies.defaults import build_tuning_config
from comordo.workflows.tuning import create_tuning_job
from recommender import tuning
from recommender.parameters import Search
from recommender.tasks import Task

FORWARDED_OPTIONS = ("strategy", "metric", "task", "trials", "seconds", "split", "seed")


class Command(base.ClientCommand):
    help = (
        "Search for an algorithm's best parameters, and keep them as the client's. With no options, choose and tune "
        "a model for every task. Nothing is published until the next training."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        add_argument = parser.add_argument
        add_argument("--algorithm", metavar="NAME", help="by default, the one that the task uses now")
        add_argument(
            "--strategy",
            metavar="NAME",
            help=f"{', '.join(tuning.strategies.list_strategy_names())} (default: {DEFAULT_STRATEGY})",
        )
        add_argument("--metric", metavar="NAME", help=f"{', '.join(tuning.METRICS)} (default: ndcg)")
        add_argument(
            "--task",
            choices=[task.value for task in Task],
            metavar="NAME",
            help=f"{', '.join(Task)} (default: personal)",
        )
        add_argument("--trials", type=int, metavar="N", help="stop after this many trials")
        add_argument("--seconds", type=float, metavar="N", help="stop after the trial that passes this time")
        add_argument("--param", action="append", default=[], metavar="NAME=VALUE", help="hold a parameter at a value")
        add_argument(
            "--vary", action="append", default=[], metavar="NAME[=LOW:HIGH[:STEP]]", help="search only these parameters"
        )
        add_argument(
            "--split",
            choices=["time", "random"],
            help="judge on a 70/15/15 split's validation part, not on the latest weeks",
        )
        add_argument("--seed", type=int, metavar="N", help="for the strategy and a random split (default: 0)")
        add_argument("--pin", action="store_true", help="make every training use the result")
        self.add_json_argument(parser)

    def handle_client(self, client: Client, **options: Any) -> None:
        config = build_tuning_config(
            client,
            options["algorithm"],
            parse_assignments(options["param"]),
            dict(map(_parse_search_axis, options["vary"])) or None,
            {name: options[name] for name in FORWARDED_OPTIONS if options[name] is not None},
            pin=options["pin"],
        )
        job = run_in_foreground(create_tuning_job(client, config))
        parameter_set = client.parameter_sets.get(run=job.result["study"])
        report = {
            **_summarize_result(parameter_set, job.result, options["json"]),
            "trials": job.result["trials"],
            "pinned": parameter_set.pinned,
            "study": job.result["study"],
            "seconds": round(job.duration.total_seconds(), 1) if job.duration else None,
        }
        self.write_report(report, as_json=options["json"])
        if not options["json"]:
            algorithm_flag = (
                ""
                if parameter_set.pinned or parameter_set.algorithm == AUTOMATIC
                else f" --algorithm {parameter_set.algorithm}"
            )
            if not algorithm_flag or parameter_set.task in (Task.PERSONAL, Task.SHORT):
                self.stdout.write(f"Publish it with: comordo train {client.slug}{algorithm_flag}")


def _parse_search_axis(text: str) -> tuple[str, Search | None]:
    """Parse NAME, NAME=LOW:HIGH or NAME=LOW:HIGH:STEP into a parameter name and its search range, if any."""
    name, _, range_text = text.partition("=")
    if not range_text:
        return name, None
    try:
        low, high, *step = map(float, range_text.split(":", 2))
    except ValueError:
        raise ApplicationError(f"Write {text!r} as NAME=LOW:HIGH or NAME=LOW:HIGH:STEP.") from None
    return name, Search(low, high, step[0] if step else None)


def _summarize_result(parameter_set: ParameterSet, result: dict[str, Any], with_parameters: bool) -> dict[str, Any]:
    """Return the report's entries for `parameter_set`. A plan lists only its algorithms, unless `with_parameters`."""
    if parameter_set.algorithm == AUTOMATIC:
        plan = {
            task: config if with_parameters else config["algorithm"]
            for task, config in parameter_set.values["choices"].items()
        }
        return {"algorithm": AUTOMATIC, "plan": plan, "notes": parameter_set.notes}
    return {
        "algorithm": parameter_set.algorithm,
        "strategy": parameter_set.run and parameter_set.run.options["strategy"],
        "task": parameter_set.task,
        "parameters": parameter_set.values["params"],
        "metric": result["metric"],
        "value": result["value"],
    }
