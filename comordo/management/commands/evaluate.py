"""`comordo evaluate`: measures an algorithm on files, without a database."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from comordo.core.declarations import list_declared_fields, parse_assignments
from comordo.management import base
from comordo.workflows.evaluation import AUTOMATIC, evaluate_files
from recommender import algorithms
from recommender.evaluation import Filters
from recommender.evaluation.splits import DEFAULT_RATIOS

FORWARDED_OPTIONS = ("reader", "split", "ratios", "seed", "part", "n", "min_score", "round_predictions")


class Command(base.Command):
    help = "Measure an algorithm on a file: fit it on one part, and judge its lists on another. Nothing is stored."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_argument = parser.add_argument
        add_argument("files", metavar="FILE", nargs="+", type=Path, help="interactions, and if you like a catalogue")
        add_argument(
            "--algorithm", metavar="NAME", default=AUTOMATIC, help=", ".join([AUTOMATIC, *algorithms.list_names()])
        )
        add_argument("--param", action="append", default=[], metavar="NAME=VALUE", help="one of its parameters")
        add_argument("--reader", metavar="NAME", help="by default it is recognised")
        add_argument("--split", choices=["random", "time"], help="by default time, if the data has times")
        add_argument("--ratios", nargs=3, type=float, default=DEFAULT_RATIOS, metavar=("TRAIN", "VALIDATION", "TEST"))
        add_argument("--part", choices=["validation", "test"], default="test", help="choose parameters on validation")
        add_argument("--seed", type=int, default=0)
        add_argument("-n", type=int, default=10, help="the length of the lists")
        add_argument("--min-score", type=float, metavar="SCORE", help="leave out what scores lower")
        add_argument("--round-predictions", action="store_true", help="round predicted ratings to the scale")
        self.add_json_argument(parser)
        group = parser.add_argument_group("filters")
        for declaration in list_declared_fields(Filters):
            group.add_argument(f"--{declaration.name.replace('_', '-')}", metavar="N", help=declaration.help)

    def handle(self, *args: Any, **options: Any) -> None:
        filter_values = {name: options[name] for name in Filters.model_fields if options[name] is not None}
        result = evaluate_files(
            options["files"],
            options["algorithm"],
            parse_assignments(options["param"]),
            filters=Filters.parse_values(filter_values) if filter_values else None,
            **{name: options[name] for name in FORWARDED_OPTIONS},
        )
        self.write_report(result.to_dict(), as_json=options["json"])
