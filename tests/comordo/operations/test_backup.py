"""Creating and restoring backups."""

import io
import json
import shutil
import zipfile

import pytest
from django.apps import apps
from django.core.files.uploadedfile import UploadedFile
from django.db import connection

from comordo.clients.models import Client
from comordo.core.errors import ApplicationError
from comordo.operations import backup
from comordo.operations.backup.tables import EXCLUDED_MODELS, get_models_by_label
from comordo.shop.imports import uploads
from tests.support.database_flush import delete_all_rows


def read_rows_and_files(home):
    models = {label: model for label, model in get_models_by_label(apps).items() if label not in EXCLUDED_MODELS}
    rows = {label: list(model._base_manager.order_by("pk").values()) for label, model in models.items()}
    paths = [path for name in ("models", "uploads", "plugins") for path in (home / name).rglob("*.*")]
    return rows, {path: (path.read_bytes(), path.stat().st_mtime) for path in paths if path.name != "manifest.json"}


def clear_installation(home):
    delete_all_rows(None)
    for name in ("models", "uploads", "plugins"):
        shutil.rmtree(home / name)
        (home / name).mkdir()


def rewrite_backup(path, modify_backup):
    """Rewrite the zip file at `path` after `modify_backup(manifest, members)` has changed its contents in place."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members["backup.json"])
    modify_backup(manifest, members)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {"backup.json": json.dumps(manifest)}).items():
            archive.writestr(name, content)


@pytest.fixture
def backup_path(tmp_path):
    return tmp_path / "backup.zip"


def test_restore_reproduces_all_rows_files_and_sequence_values(trained_shop, owner, home, backup_path):
    uploads.save_upload(trained_shop, [UploadedFile(io.BytesIO(b"a,b"), "orders.csv", size=3)], [1e9])
    (home / "plugins" / "mine.py").write_text("# A reader")
    deleted_client_id = Client.objects.create(slug="gone", name="Gone").pk
    Client.objects.filter(pk=deleted_client_id).delete()
    expected_state = read_rows_and_files(home)
    summary = backup.create_backup(backup_path)
    assert backup_path.stat().st_mode & 0o777 == 0o600
    with pytest.raises(ApplicationError, match="has clients already"):
        backup.restore_backup(backup_path)
    clear_installation(home)
    assert backup.restore_backup(backup_path) == summary
    assert read_rows_and_files(home) == expected_state
    assert Client.objects.create(slug="new", name="New").pk == deleted_client_id + 1


def test_backup_of_an_older_schema_is_migrated(shop, home, backup_path):
    backup.create_backup(backup_path)
    rewrite_backup(backup_path, lambda manifest, members: manifest["migrations"].remove(["sessions", "0001_initial"]))
    clear_installation(home)
    backup.restore_backup(backup_path)
    assert Client.objects.get().slug == "north"
    assert "django_session" in connection.introspection.table_names()


def add_path_traversal(manifest, members):
    manifest["folders"]["models/1/1"] = {"../../../outside": 0}
    members["models/1/1/../../../outside"] = b""


@pytest.mark.parametrize(
    ("modify_backup", "expected_message"),
    [
        (lambda manifest, members: manifest.update(format=2), "newer version"),
        (lambda manifest, members: manifest["migrations"].append(["shop", "0099_later"]), "newer version"),
        (lambda manifest, members: members.update({"tables/serving.Placement.jsonl": b"[[1,"}), "is damaged"),
        (add_path_traversal, "is damaged"),
    ],
)
def test_invalid_backup_leaves_the_installation_empty(shop, home, backup_path, modify_backup, expected_message):
    backup.create_backup(backup_path)
    rewrite_backup(backup_path, modify_backup)
    clear_installation(home)
    with pytest.raises(ApplicationError, match=expected_message):
        backup.restore_backup(backup_path)
    assert not Client.objects.exists()
    assert not (home / "outside").exists()


def test_restore_rejects_a_different_secret_key(home, backup_path, monkeypatch):
    backup.create_backup(backup_path)
    monkeypatch.setenv("COMORDO_SECRET_KEY", "another")
    with pytest.raises(ApplicationError, match="backup's own key"):
        backup.restore_backup(backup_path)


def test_corrupt_model_version_is_omitted_with_a_warning(trained_shop, backup_path):
    (trained_shop.versions.get().directory / "products.npy").unlink()
    assert backup.create_backup(backup_path).warnings == ["Version 1 of north is damaged, so its files are left out."]


def test_unwritable_path_error_states_the_cause(home, backup_path):
    with pytest.raises(ApplicationError, match="No such file or directory"):
        backup.create_backup(backup_path / "backup.zip")


def test_manifest_is_written_with_the_released_keys(home, backup_path):
    backup.create_backup(backup_path)
    with zipfile.ZipFile(backup_path) as archive:
        manifest = json.loads(archive.read("backup.json"))
    assert manifest.keys() == {"format", "created_at", "migrations", "tables", "folders"}
    assert manifest["tables"]["clients.Client"].keys() == {"columns", "rows", "last_key"}
