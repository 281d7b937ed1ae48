"""Fixtures that activate a migrated copy of the released installation."""

import shutil
from contextlib import ExitStack

import pytest
from django.db import connection

from tests.released.installation import (
    UpgradedInstallation,
    clone_database,
    restore_backup,
    set_upgrade_time,
    upgrade_home,
    use_database,
    use_home,
)

pytest.register_assert_rewrite("tests.released.assertions")


@pytest.fixture(scope="session")
def upgraded_template(django_db_setup, django_db_blocker, tmp_path_factory):
    """The database name and home directory after one upgrade: of the home on SQLite, of the backup on PostgreSQL."""
    home_directory = tmp_path_factory.mktemp("upgraded-home")
    install = upgrade_home if connection.vendor == "sqlite" else restore_backup
    with ExitStack() as stack:
        with django_db_blocker.unblock():
            database_name = stack.enter_context(clone_database(connection.settings_dict["NAME"], "upgraded"))
            with use_database(database_name), set_upgrade_time():
                install(home_directory)
        yield database_name, home_directory
        with django_db_blocker.unblock():
            stack.close()


@pytest.fixture
def upgraded_database(upgraded_template, transactional_db):
    with clone_database(upgraded_template[0], "copy") as database_name, use_database(database_name):
        yield


@pytest.fixture
def upgraded_installation(upgraded_template, upgraded_database, home, tmp_path):
    """A private copy of the released installation, migrated to the current schema, with the clock at `UPGRADE_TIME`.

    It is active in this process, so the ORM works on it too. Its clients are `garden`, `merged` and `visitors`.
    """
    with use_home(shutil.copytree(upgraded_template[1], tmp_path / "home")), set_upgrade_time() as clock:
        yield UpgradedInstallation(clock)
