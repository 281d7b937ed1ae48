"""`comordo demo`: creates the demo client."""

from typing import Any

from comordo.management import base
from comordo.workflows.demo import create_demo_client


class Command(base.Command):
    help = "Generate, load and train the demo shop, unless it is there already."

    def handle(self, *args: Any, **options: Any) -> None:
        create_demo_client()
