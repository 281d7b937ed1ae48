"""Importing and discarding a stored upload."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from comordo.jobs import queue
from comordo.shop.imports import uploads
from comordo.workflows import imports


@pytest.fixture
def upload_id(shop):
    return uploads.save_upload(shop, [SimpleUploadedFile("orders.csv", b"customer_id,product_id\na,x\n")])


def test_upload_gets_a_second_job_only_after_the_first_is_cancelled(shop, upload_id):
    job = imports.enqueue_reviewed_upload(shop, upload_id)
    assert imports.enqueue_reviewed_upload(shop, upload_id) == job
    queue.cancel_job(job)
    assert imports.enqueue_reviewed_upload(shop, upload_id) != job


def test_upload_cannot_be_discarded_while_its_job_is_unfinished(shop, upload_id):
    job = imports.enqueue_reviewed_upload(shop, upload_id)
    with pytest.raises(imports.UploadInUseError):
        imports.discard_upload(shop, upload_id)
    assert uploads.list_upload_ids(shop) == [upload_id]
    queue.cancel_job(job)
    imports.discard_upload(shop, upload_id)
    assert uploads.list_upload_ids(shop) == []
