"""`comordo show`: prints one customer's history and recommendations."""

from argparse import ArgumentParser
from typing import Any

from comordo.clients.models import Client
from comordo.management import base
from comordo.serving.rules import MAX_LIST_LENGTH
from comordo.workflows.inspection import inspect_customer


class Command(base.ClientCommand):
    help = "Print a customer's latest history, and their recommendations with reasons."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("customer", metavar="CUSTOMER", help="an id or e-mail address")
        parser.add_argument("--placement", default="for-you", metavar="NAME", help="default: for-you")
        parser.add_argument(
            "-n", type=int, choices=range(1, MAX_LIST_LENGTH + 1), metavar="N", help="how many products"
        )
        self.add_json_argument(parser)

    def handle_client(self, client: Client, **options: Any) -> None:
        inspection = inspect_customer(client, options["customer"], options["placement"], options["n"])
        if options["json"]:
            history = [entry._asdict() for entry in inspection.history_entries]
            report = {"known": inspection.is_known, "history": history, "items": inspection.items}
            self.write_report(report, as_json=True)
            return
        unknown_heading = f"{client.name} has no such customer, so this is what a stranger gets."
        lines = ["Latest history" if inspection.is_known else unknown_heading]
        for entry in inspection.history_entries:
            day = f"{entry.time.astimezone(client.zone):%Y-%m-%d}" if entry.time else ""
            lines.append(f"  {day:<10}  {entry.type:<8}  {entry.product_id:<12}  {entry.name}")
        lines += ["", "Recommendations"]
        for rank, item in enumerate(inspection.items, 1):
            lines.append(f"  {rank:>3}  {item['product_id']:<12}  {item['name']:<36}  {item['reason']}")
        self.stdout.write("\n".join(map(base.format_for_terminal, lines)))
