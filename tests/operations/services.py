"""PostgreSQL, Redis, an S3 server and Dask, each started by the tests as a real process on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.installation import find_free_port, wait_until


def require_or_skip(value, description):
    """Return `value` if it is truthy. Otherwise skip the test, or fail it in CI, naming `description`."""
    if not value:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"This test needs {description}.")
    return value


def find_program(name):
    """Return the path of the program `name`. Debian installs PostgreSQL's programs outside the PATH."""
    directories = [os.environ["PATH"], *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))]
    return require_or_skip(shutil.which(name, path=os.pathsep.join(directories)), f"`{name}` on the PATH")


class Service:
    """A server process on a free port, with a temporary directory, for the duration of a `with` block."""

    stop_signal = signal.SIGKILL
    popen_options = {}

    def __enter__(self):
        self.directory, self.port = Path(tempfile.mkdtemp(prefix="comordo-service-")), find_free_port()
        self.prepare()
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.directory)

    def prepare(self):
        pass

    def start(self):
        with (self.directory / "log").open("a") as log:
            command = list(map(str, self.build_command()))
            self.process = subprocess.Popen(command, stdout=log, stderr=log, cwd=self.directory, **self.popen_options)
        wait_until(lambda: self.process.poll() is not None or self.is_ready())
        assert self.process.poll() is None, (self.directory / "log").read_text()

    def is_ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait()


class Postgres(Service):
    stop_signal = signal.SIGQUIT  # simulates a crash, so that it must recover from its write-ahead log
    popen_options = {"user": "nobody"} if os.geteuid() == 0 else {}

    def __init__(self, *settings):
        self.settings = settings

    def prepare(self):
        if self.popen_options:
            shutil.chown(self.directory, "nobody")
        command = [find_program("initdb"), "-D", "data", "-U", "comordo", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(command, cwd=self.directory, check=True, capture_output=True, **self.popen_options)
        self.url = f"postgres://comordo@127.0.0.1:{self.port}/postgres"

    def build_command(self):
        settings = [f"--{setting}" for setting in self.settings]
        return [find_program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", self.port, "-k", "", *settings]

    def is_ready(self):
        return subprocess.run([find_program("pg_isready"), "-q", "-d", self.url]).returncode == 0


class Redis(Service):
    def build_command(self):
        self.url = f"redis://127.0.0.1:{self.port}/0"
        return [find_program("redis-server"), "--bind", "127.0.0.1", "--port", self.port, "--save", ""]


class S3(Service):
    KEY, SECRET, BUCKET = "comordo-test", "not-a-secret", "comordo"

    def prepare(self):
        (self.directory / "data" / self.BUCKET).mkdir(parents=True)
        disabled_features = dict.fromkeys(["MINIO_BROWSER", "MINIO_UPDATE", "MINIO_CALLHOME_ENABLE"], "off")
        self.popen_options = {
            "env": {"MINIO_ROOT_USER": self.KEY, "MINIO_ROOT_PASSWORD": self.SECRET, "HOME": "."} | disabled_features
        }
        self.variables = {
            "STORAGE_URL": f"s3://{self.BUCKET}/files",
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            "AWS_ACCESS_KEY_ID": self.KEY,
            "AWS_SECRET_ACCESS_KEY": self.SECRET,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "no_proxy": "127.0.0.1",
        }

    def build_command(self):
        return [find_program("minio"), "server", "--quiet", "--address", f"127.0.0.1:{self.port}", "data"]

    def is_ready(self):
        import urllib3

        with suppress(urllib3.exceptions.HTTPError):
            return urllib3.request("GET", f"http://127.0.0.1:{self.port}/minio/health/cluster").status == 200

    def list_object_names(self):
        """Return the names of the stored objects, read from the server's data directory."""
        root = self.directory / "data" / self.BUCKET / "files"
        return {path.parent.relative_to(root).as_posix() for path in root.rglob("xl.meta")}


class DaskScheduler(Service):
    def build_command(self):
        self.url = f"tcp://127.0.0.1:{self.port}"
        address_flags = [
            "--host",
            "127.0.0.1",
            "--port",
            self.port,
            "--dashboard-address",
            "127.0.0.1:0",
            "--no-dashboard",
        ]
        return [sys.executable, "-m", "dask", "scheduler", *address_flags]


class DaskWorker(Service):
    def __init__(self, scheduler, *extra_flags):
        self.scheduler, self.extra_flags = scheduler, extra_flags

    def build_command(self):
        address_flags = ["--host", "127.0.0.1", "--worker-port", self.port, "--dashboard-address", "127.0.0.1:0"]
        runtime_flags = ["--no-dashboard", "--no-nanny", "--nthreads", 1, "--local-directory", self.directory]
        return [
            sys.executable,
            "-m",
            "dask",
            "worker",
            self.scheduler.url,
            *address_flags,
            *runtime_flags,
            *self.extra_flags,
        ]
