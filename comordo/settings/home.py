"""COMORDO_HOME: the directory that holds an installation's database, files and secret key."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from platformdirs import user_data_path


def create_home_directory() -> Path:
    """Create the home directory and its subdirectories where missing, and return its absolute path."""
    home_directory = Path(os.environ.get("COMORDO_HOME") or user_data_path("comordo")).expanduser().resolve()
    home_directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name in ("locks", "models", "plugins", "uploads"):
        (home_directory / name).mkdir(mode=0o700, exist_ok=True)
    return home_directory


def get_or_create_secret_key(home_directory: Path) -> str:
    """Return the secret key that is stored in `home_directory`, generating it on first use."""
    path = home_directory / "secret-key"
    if not path.exists():
        # Hard-linking a complete file is atomic, so processes that start together all get the same key.
        with tempfile.NamedTemporaryFile("w", dir=home_directory) as temporary_file, suppress(FileExistsError):
            temporary_file.write(secrets.token_urlsafe(50))
            temporary_file.flush()
            path.hardlink_to(temporary_file.name)
    return path.read_text()


def replace_secret_key(home_directory: Path, secret_key: str) -> None:
    """Atomically replace the key that is stored in `home_directory` with `secret_key`."""
    temporary_path = home_directory / "secret-key.new"
    temporary_path.touch(mode=0o600)
    temporary_path.write_text(secret_key)
    temporary_path.replace(home_directory / "secret-key")
