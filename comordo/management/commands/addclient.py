"""`comordo addclient`: creates a client."""

from argparse import ArgumentParser
from dataclasses import asdict
from typing import Any

from comordo.clients.models import Client
from comordo.management import base
from comordo.workflows.onboarding import onboard_client


class Command(base.Command):
    help = "Create a client and print its API keys. The secret key is shown only this once."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug", metavar="SLUG", help="a short name of letters, digits and hyphens")
        parser.add_argument("--name", help="the shop's full name")
        parser.add_argument("--time-zone", default="UTC", help="the zone of times in its files (default: UTC)")
        parser.add_argument("--currency", default="", help="the currency of prices that name none, such as SEK")
        self.add_json_argument(parser)

    def handle(self, *args: Any, slug: str, name: str | None, time_zone: str, currency: str, **options: Any) -> None:
        keys = onboard_client(Client(slug=slug, name=name or slug, time_zone=time_zone, currency=currency.upper()))
        self.write_report({"client": slug, **asdict(keys)}, as_json=options["json"])
