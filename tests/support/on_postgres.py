"""Runs the tests that use the database on a temporary PostgreSQL server. Arguments are passed to pytest."""

import os
import subprocess
import sys


def pytest_collection_modifyitems(items):
    def uses_database(item):
        return item.get_closest_marker("django_db") or {"db", "transactional_db"} & set(item.fixturenames)

    items[:] = filter(uses_database, items)


def main():
    from tests.operations.services import Postgres

    with Postgres("fsync=off", "synchronous_commit=off", "full_page_writes=off") as server:
        command = [sys.executable, "-m", "pytest", "-p", "tests.support.on_postgres", "--ignore=tests/operations"]
        return subprocess.call([*command, *sys.argv[1:]], env=os.environ | {"DATABASE_URL": server.url})


if __name__ == "__main__":
    sys.exit(main())
