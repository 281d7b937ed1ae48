"""Artifact checksums, the shared storage and the local cache."""

import io
import json
import shutil

import pytest
from django.core.files.uploadedfile import UploadedFile

from comordo.core import artifacts
from comordo.jobs.foreground import run_in_foreground
from comordo.operations import artifact_cache
from comordo.serving import context
from comordo.shop.imports import uploads
from comordo.training.bundle import ModelBundle
from comordo.workflows import training
from tests.support import shops


@pytest.fixture
def shared_directory(home, settings, tmp_path):
    storage = {"BACKEND": "django.core.files.storage.FileSystemStorage", "OPTIONS": {"location": tmp_path}}
    settings.STORAGES = settings.STORAGES | {"shared": storage}
    return tmp_path


def flip_last_bit(path):
    """Corrupt the file at `path`. It is replaced, not overwritten, so that existing memory maps are unaffected."""
    content = path.read_bytes()
    path.unlink()
    path.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))


def get_served_version_number(client):
    context.clear_process_cache()
    return context.get_serving_context(client.pk).model_bundle.version.number


def test_last_intact_version_is_served_until_a_corrupt_one_is_retrained(trained_shop):
    second_version = shops.train_model(trained_shop, "popular")
    trained_shop.jobs.filter(status="queued").delete()
    training.retrain_corrupt_versions()
    assert not trained_shop.jobs.filter(status="queued")
    flip_last_bit(second_version.directory / "products.npy")
    assert get_served_version_number(trained_shop) == 1
    training.retrain_corrupt_versions()
    training.retrain_corrupt_versions()
    job = trained_shop.jobs.get(status="queued")
    job.as_queryset().update(arguments=job.arguments | {"algorithm": "popular"})  # Tuning would take long.
    run_in_foreground(job)
    assert get_served_version_number(trained_shop) == 3


def test_corrupt_or_missing_files_are_downloaded_again(shared_directory, trained_shop, settings):
    version = trained_shop.versions.get()
    paths = artifacts.fetch_artifact(version.directory)
    expected_contents = [path.read_bytes() for path in paths]
    for index, path in enumerate(paths):
        path.unlink() if index % 2 else flip_last_bit(path)
    assert [path.read_bytes() for path in artifacts.fetch_artifact(version.directory)] == expected_contents
    for copy_path in (paths[0], shared_directory / paths[0].relative_to(settings.HOME)):
        flip_last_bit(copy_path)
    with pytest.raises(artifacts.CorruptArtifactError):
        ModelBundle.load(version)


def test_manifest_with_an_unknown_format_is_rejected(home, settings):
    (directory := settings.MODELS_DIR / "1" / "1").mkdir(parents=True)
    artifacts.publish_artifact(directory)
    (manifest_path := directory / "manifest.json").write_text(
        json.dumps(json.loads(manifest_path.read_text()) | {"format": 2})
    )
    with pytest.raises(artifacts.CorruptArtifactError, match="format 2"):
        artifacts.fetch_artifact(directory)


def test_upload_is_fetched_from_shared_storage_with_its_name_and_mtime(shared_directory, shop, settings):
    upload_id = uploads.save_upload(shop, [UploadedFile(io.BytesIO(b"a,b"), "beställningar 1.csv", size=3)], [1e9])
    shutil.rmtree(settings.UPLOADS_DIR / str(shop.pk))
    assert (uploads.list_upload_ids(shop), uploads.list_file_names(shop, upload_id)) == (
        [upload_id],
        ["beställningar 1.csv"],
    )
    [path] = uploads.fetch_files(shop, upload_id)
    assert (path.read_bytes(), path.stat().st_mtime) == (b"a,b", 1e9)
    artifacts.delete_client_artifacts(shop.pk)
    assert uploads.fetch_files(shop, upload_id) == list(shared_directory.glob("*/*")) == []


def test_eviction_deletes_cached_directories_without_a_database_row(shared_directory, trained_shop, settings):
    live_directory = trained_shop.versions.get().directory
    for stale_directory in (
        live_directory.with_name("0"),
        settings.MODELS_DIR / "0" / "1",
        settings.UPLOADS_DIR / "0" / "1",
    ):
        stale_directory.mkdir(parents=True)
    artifact_cache.evict_stale_artifacts()
    assert [*settings.MODELS_DIR.glob("*/*"), *settings.UPLOADS_DIR.glob("*/*")] == [live_directory]


def test_manifest_is_written_with_the_released_keys(home, settings):
    (directory := settings.MODELS_DIR / "1" / "1").mkdir(parents=True)
    (directory / "data.bin").write_bytes(b"data")
    artifacts.publish_artifact(directory)
    manifest = json.loads((directory / "manifest.json").read_text())
    assert manifest.keys() == {"format", "sealed_at", "files"}
    assert manifest["files"]["data.bin"].keys() == {"checksum", "modified_ns"}
