"""`comordo train`: trains and publishes a model in the foreground."""

from argparse import ArgumentParser
from typing import Any

from comordo.clients.models import Client
from comordo.core.declarations import parse_assignments
from comordo.core.errors import ApplicationError
from comordo.jobs.foreground import run_in_foreground
from comordo.management import base
from comordo.workflows import training


class Command(base.ClientCommand):
    help = "Fit a model, publish it and store everyone's recommendations. With no options, it chooses and tunes itself."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--algorithm", metavar="NAME", help="publish this algorithm, however it measures")
        parser.add_argument("--param", action="append", default=[], metavar="NAME=VALUE", help="one of its parameters")
        parser.add_argument("--retune", action="store_true", help="tune again, rather than reuse the tuned parameters")
        parser.add_argument("--force", action="store_true", help="publish even if clearly worse than the live version")
        self.add_json_argument(parser)

    def handle_client(self, client: Client, **options: Any) -> None:
        algorithm, parameters = options["algorithm"], parse_assignments(options["param"])
        if parameters and not algorithm:
            raise ApplicationError("Say with --algorithm whose parameters these are.")
        job = training.request_training(
            client, algorithm=algorithm or None, parameters=parameters, retune=options["retune"], force=options["force"]
        )
        job = run_in_foreground(job)
        version = client.versions.get(number=job.result["version"])
        personal_metrics = version.assessment["tasks"].get("personal", {})
        report = {
            **job.result,
            "algorithm": version.algorithm,
            "parameters": version.plan["choices"]["personal"]["params"] if algorithm or options["json"] else None,
            "ndcg": personal_metrics.get("ndcg"),
            "best_sellers_ndcg": personal_metrics.get("best_sellers"),
            "warning": version.regression_reason if version.regression_reason and job.result["published"] else None,
            "notes": version.notes,
            "seconds": round(job.duration.total_seconds(), 1) if job.duration else None,
        }
        self.write_report(report, as_json=options["json"])
