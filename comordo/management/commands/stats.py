"""`comordo stats`: prints a client's totals."""

from argparse import ArgumentParser
from typing import Any

from comordo.clients.models import Client
from comordo.management.base import ClientCommand
from comordo.workflows.stats import refresh_stats


class Command(ClientCommand):
    help = "Count a client's customers, products, purchases and revenue."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        self.add_json_argument(parser)

    def handle_client(self, client: Client, **options: Any) -> None:
        report = refresh_stats(client).to_json()
        if not options["json"]:
            revenue = {currency or "(no currency)": amount for currency, amount in report["revenue"].items()}
            report |= {"revenue": revenue, "currency": None}
        self.write_report(report, as_json=options["json"])
