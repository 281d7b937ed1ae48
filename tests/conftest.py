"""Shared fixtures: two clients, a staff user, and a user of each role."""

import shutil

import pytest
from django.contrib.auth import get_user_model

from comordo.clients.models import Client, Role
from comordo.results import tracking
from comordo.serving import context
from comordo.workflows.onboarding import onboard_client
from tests.support import shops
from tests.support.database_flush import fast_database_flush  # noqa: F401


def create_onboarded_client(slug):
    client = Client(slug=slug, name=slug.title())
    client.keys = onboard_client(client)
    return client


def create_member(client, role):
    user = get_user_model().objects.create_user(f"{client.slug}-{role.label.lower()}")
    client.memberships.create(user=user, role=role)
    return user


@pytest.fixture
def home(transactional_db, settings):
    """An empty home directory, and a database with real transactions, which jobs need."""
    yield settings.HOME
    tracking.flush_impressions()
    context.clear_process_cache()
    for directory in (settings.MODELS_DIR, settings.UPLOADS_DIR, settings.PLUGINS_DIR):
        shutil.rmtree(directory)
        directory.mkdir()


@pytest.fixture
def shop(home):
    return create_onboarded_client("north")


@pytest.fixture
def trained_shop(shop):
    """The client `shop`, with the products and orders of `tests.support.shops` and a live model."""
    shops.train_model(shops.seed_shop(shop))
    return shop


@pytest.fixture
def other_shop(home):
    return create_onboarded_client("south")


@pytest.fixture
def staff(home, django_user_model):
    return django_user_model.objects.create_user("staff", is_staff=True)


@pytest.fixture
def owner(shop):
    return create_member(shop, Role.OWNER)


@pytest.fixture
def editor(shop):
    return create_member(shop, Role.EDITOR)


@pytest.fixture
def viewer(shop):
    return create_member(shop, Role.VIEWER)


@pytest.fixture
def outsider(other_shop):
    return create_member(other_shop, Role.OWNER)
