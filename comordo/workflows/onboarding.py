"""Creating a client."""

from dataclasses import dataclass

from django.core.exceptions import ValidationError

from comordo.clients.credentials import create_api_key
from comordo.clients.models import ApiKey, Client
from comordo.core.db import write_transaction
from comordo.core.errors import ApplicationError
from comordo.serving.placements import create_default_placements


@dataclass(frozen=True)
class InitialApiKeys:
    """The field names are keys of the output of `comordo addclient --json`."""

    secret_key: str
    public_key: str


def onboard_client(client: Client) -> InitialApiKeys:
    """Validate and save the new `client`, create its default placements and API keys, and return the keys."""
    with write_transaction():
        try:
            client.full_clean()
        except ValidationError as error:
            raise ApplicationError(" ".join(error.messages)) from error
        client.save()
        create_default_placements(client)
        return InitialApiKeys(create_api_key(client, ApiKey.Kind.SECRET), create_api_key(client, ApiKey.Kind.PUBLIC))
