"""Opens the released home directory or backup in the test process, in a database of its own."""

import io
import json
import shutil
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path

import time_machine
from django.core.management import call_command
from django.db import connection
from django.test import Client, override_settings

from tests.support.api import ApiClient

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "fixtures" / "released"
SOURCE_DIRECTORY = FIXTURE_DIRECTORY / "sources"
EXPECTED = json.loads((FIXTURE_DIRECTORY / "expected.json").read_text(encoding="utf-8"))
UPGRADE_TIME = datetime.fromisoformat(EXPECTED["created_at"]) + timedelta(minutes=10)


class UpgradedInstallation:
    """The commands, API and pages of the active installation. `clock.shift(timedelta)` advances its time."""

    def __init__(self, clock):
        self.clock = clock

    def run_command(self, *arguments):
        """Return the `--json` output of the command."""
        call_command(*map(str, arguments), "--json", stdout=(output := io.StringIO()))
        return json.loads(output.getvalue())

    def run_queued_jobs(self, slug):
        """Run the jobs that are queued now: a command's job waits for them, and a dry run changes nothing."""
        self.run_command("load", slug, SOURCE_DIRECTORY / "garden/unconfirmed-orders.csv", "--dry-run")

    def create_api_client(self, slug, key_name="secret_key", **headers):
        return ApiClient(EXPECTED[slug][key_name], **headers)

    def log_in(self, username):
        """Return an HTTP client that has logged in with the released password, as `owner` or `admin`."""
        http_client = Client()
        hashers = ["django.contrib.auth.hashers.PBKDF2PasswordHasher"]
        with override_settings(PASSWORD_HASHERS=hashers):
            response = http_client.post("/accounts/login/", {"username": username, "password": EXPECTED["password"]})
        assert response.status_code == 302
        return http_client


def upgrade_home(home_directory):
    """Unpack the released home directory, make its SQLite file the active database, and migrate it."""
    shutil.unpack_archive(FIXTURE_DIRECTORY / "home.zip", home_directory)
    connection.close()
    shutil.move(home_directory / "comordo.sqlite3", connection.settings_dict["NAME"])
    with use_home(home_directory):
        call_command("migrate", verbosity=0, skip_checks=True)


def restore_backup(home_directory):
    """Restore the released backup into the active database. As in a new installation, the secret key differs."""
    (home_directory / "secret-key").write_text("the key of a new installation")
    with use_home(home_directory):
        call_command("restore", FIXTURE_DIRECTORY / "backup.zip", stdout=io.StringIO())


def use_home(home_directory):
    """Return a context manager that applies the settings of a process with COMORDO_HOME=`home_directory`."""
    return override_settings(
        HOME=home_directory,
        MODELS_DIR=home_directory / "models",
        PLUGINS_DIR=home_directory / "plugins",
        UPLOADS_DIR=home_directory / "uploads",
        SECRET_KEY=(home_directory / "secret-key").read_text(),
    )


@contextmanager
def use_database(database_name):
    previous_name = connection.settings_dict["NAME"]
    connection.close()
    connection.settings_dict["NAME"] = database_name
    try:
        yield
    finally:
        connection.close()
        connection.settings_dict["NAME"] = previous_name


@contextmanager
def clone_database(source_name, suffix):
    """Yield the name of a temporary copy of the database `source_name`."""
    with use_database(source_name):
        connection.creation.clone_test_db(suffix, verbosity=0)
        clone_name = connection.creation.get_test_db_clone_settings(suffix)["NAME"]
    try:
        yield clone_name
    finally:
        with use_database(clone_name):
            connection.creation.destroy_test_db(verbosity=0)


def set_upgrade_time():
    """Return a context manager that starts the clock at `UPGRADE_TIME`, before anything in the fixtures expires."""
    return time_machine.travel(UPGRADE_TIME)
