"""Fills a new installation with three small shops, trains `north`, and prints their secret keys."""

import json

import django
from django.core.management import call_command


def main():
    django.setup()
    call_command("migrate", verbosity=0, skip_checks=True)

    from comordo.clients.accounts import get_or_create_initial_login
    from comordo.clients.models import Client
    from comordo.workflows.onboarding import onboard_client
    from tests.support import shops

    get_or_create_initial_login()
    clients = [Client(slug=slug, name=slug) for slug in ("north", "south", "east")]
    keys = {client.slug: onboard_client(client).secret_key for client in clients}
    for client in clients:
        shops.seed_shop(client)
    shops.train_model(clients[0])
    print(json.dumps(keys))


if __name__ == "__main__":
    main()
