"""Uploading, reviewing and importing files, and merging unmatched products."""

import io
import zipfile
from html.parser import HTMLParser

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client as HttpClient

from comordo.core.errors import ApplicationError
from comordo.shop.imports import uploads
from readers import limits
from tests.support.ingestion import SAMPLE_DIRECTORY, IngestionDriver, build_catalogue_csv, run_job_inline

IMPORTS_URL = "/clients/north/imports/"
AMBIGUOUS_CSV = "Who,product_id,event,date\n<b>a,x,like,03/02/2026\n"


@pytest.fixture
def home(db, settings):
    """Use the faster non-transactional database, since these tests run their jobs inline."""
    return settings.HOME


@pytest.fixture(autouse=True)
def driver(client, editor, shop, tmp_path):
    client.force_login(editor)
    yield IngestionDriver(shop, tmp_path)
    for upload_id in uploads.list_upload_ids(shop):
        uploads.delete_upload(shop, upload_id)


class FormDataParser(HTMLParser):
    """Collects the form fields of an HTML response in `values`, as a browser would submit them."""

    def __init__(self, response):
        super().__init__()
        self.values = {}
        self.feed(response.text)

    def handle_starttag(self, tag, attributes):
        attribute_values = dict(attributes)
        if tag == "input" and (attribute_values.get("type") != "checkbox" or "checked" in attribute_values):
            self.values.setdefault(attribute_values["name"], []).append(attribute_values.get("value") or "")
        if tag == "select":
            self.select_name = attribute_values["name"]
        if tag == "option" and ("selected" in attribute_values or self.select_name not in self.values):
            self.values[self.select_name] = attribute_values["value"]


def upload_files(client, *contents):
    files = [
        SimpleUploadedFile("=f.csv", content if isinstance(content, bytes) else content.encode())
        for content in contents
    ]
    return client.post(IMPORTS_URL + "uploads/", {"files": files}, follow=True)


def submit_review_form(client, response, **overrides):
    """Post the form in `response` with `overrides`, in whose names "__" stands for "-"."""
    values = FormDataParser(response).values | {name.replace("__", "-"): value for name, value in overrides.items()}
    return client.post(response.request["PATH_INFO"], values)


def confirm_and_run_import(client, driver, response, **overrides):
    job_url = submit_review_form(client, response, confirm="", **overrides)["Location"]
    run_job_inline(driver.client.jobs.filter(kind="import").first())
    return client.get(job_url)


def test_read_errors_are_resolved_one_at_a_time_and_corrections_are_saved(client, driver):
    response = upload_files(client, AMBIGUOUS_CSV)
    assert "recognised as the customer" in response.text
    assert submit_review_form(client, response, confirm="").status_code == 200
    response = submit_review_form(client, response, f0_0__column__Who="customer_id")
    assert "more than one way" in response.text
    response = submit_review_form(client, response, f0_0__option__date_order="day-first")
    assert "unknown: like" in response.text
    response = submit_review_form(client, response, f0_0__event__like="click")
    assert "2026-02-03" in response.text
    assert "<b>a" not in response.text
    assert not driver.client.jobs.exists()
    assert "Follow the training" in confirm_and_run_import(client, driver, response).text
    assert (driver.get_event_units("click"), uploads.list_upload_ids(driver.client)) == ({("<b>a", "x"): 1}, [])
    assert client.get(response.request["PATH_INFO"])["Location"].startswith("/clients/north/jobs/")

    response = upload_files(client, AMBIGUOUS_CSV)
    assert response.context["can_import"]
    assert not submit_review_form(client, response, f0_0__column__Who="").context["can_import"]


def test_report_lists_rejected_rows_and_only_the_latest_import_can_be_undone(client, driver):
    driver.import_files("shopify-products.csv")
    job_response = confirm_and_run_import(
        client, driver, upload_files(client, (SAMPLE_DIRECTORY / "swedish-excel.csv").read_bytes())
    )
    assert "barely match" in job_response.text
    latest_url, earlier_url = (f"{IMPORTS_URL}{file_import.pk}/" for file_import in driver.client.imports.all())
    assert "Undo this import" in client.get(latest_url).text
    assert b"".join(client.get(latest_url + "rejected.csv")).decode("utf-8-sig").splitlines()[1:] == [
        "'=f.csv,8,no product",
        "'=f.csv,10,no product",
    ]
    assert "Only the latest" in client.post(earlier_url + "undo/", follow=True).text
    job_url = client.post(latest_url + "undo/")["Location"]
    run_job_inline(driver.client.jobs.get(kind="undo-import"))
    assert "is undone" in client.get(job_url).text
    assert (driver.stats.purchases, "Undone" in client.get(IMPORTS_URL).text) == (0, True)


def test_each_file_in_an_archive_has_its_own_corrections(client, driver):
    driver.import_files("product_id,name\nold,Old\n")
    archive_buffer = io.BytesIO()
    with zipfile.ZipFile(archive_buffer, "w") as archive:
        archive.writestr("orders.csv", "customer_id,product_id,Pcs\na,x,3\n")
        archive.writestr("products.csv", "product_id,name,Pcs\nx,X,5\n")
        archive.writestr("terms.pdf", "%PDF-1.4")
    response = upload_files(client, archive_buffer.getvalue())
    assert "Left out terms.pdf" in response.text
    assert "in the future" in submit_review_form(client, response, confirm="", exported_at="2999-01-01T00:00").text
    confirm_and_run_import(
        client, driver, response, f0_0__column__Pcs="quantity", f0_1__column__Pcs="price", complete="on"
    )
    assert (driver.purchased_units, driver.products["x"]["price"], driver.recommendable_ids) == (
        {("a", "x"): 3},
        5,
        {"x"},
    )


def test_import_that_fails_after_the_previewed_rows_can_be_corrected(client, driver, monkeypatch):
    monkeypatch.setattr(limits, "HEAD_BYTES", 200)
    response = upload_files(client, "Who,product_id,event\n" + "a,x,view\n" * 40 + "a,x,share\n")
    with pytest.raises(ApplicationError, match="unknown: share"):
        confirm_and_run_import(client, driver, response, f0_0__column__Who="customer_id")
    assert "Continue" in client.get(IMPORTS_URL).text
    job_response = confirm_and_run_import(
        client, driver, client.get(response.request["PATH_INFO"]), f0_0__more__events="share=skip"
    )
    assert "Event type mapped to skip: 1" in job_response.text


@pytest.mark.parametrize(("content", "message"), [(b"", "is empty"), (b"%PDF-1.4", "a PDF"), (b"PK\3\4", "cut short")])
def test_unreadable_upload_shows_the_error_and_can_be_discarded(client, driver, content, message):
    response = upload_files(client, content)
    assert message in response.text
    assert message in submit_review_form(client, response, confirm="").text
    client.post(response.request["PATH_INFO"] + "discard/")
    assert uploads.list_upload_ids(driver.client) == []


def test_invalid_reader_options_block_the_import(client):
    response = upload_files(client, "customer_id,product_id\na,x\n")
    for overrides in ({"f0_0__option__encoding": "klingon"}, {"f0_0__option__header_row": "x"}, {"f0_0__reader": "no"}):
        assert not submit_review_form(client, response, **overrides).context["can_import"]
    invalid_response = submit_review_form(client, response, f0_0__reader="matlab")
    assert submit_review_form(client, invalid_response, f0_0__reader="").context["can_import"]


def test_upload_over_the_limits_or_without_csrf_token_is_rejected(client, driver, editor, monkeypatch):
    assert "at least one file" in upload_files(client).text
    assert "at most 20 files" in upload_files(client, *"x" * 21).text
    csrf_client = HttpClient(enforce_csrf_checks=True)
    csrf_client.force_login(editor)
    assert upload_files(csrf_client, AMBIGUOUS_CSV).status_code == 403
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 10)
    assert "An upload may be at most" in upload_files(client, AMBIGUOUS_CSV).text
    assert uploads.list_upload_ids(driver.client) == []


def test_upload_is_inaccessible_to_viewers_and_other_clients(client, viewer, outsider):
    path = upload_files(client, AMBIGUOUS_CSV).request["PATH_INFO"]
    client.force_login(viewer)
    assert client.get(path).status_code == 403
    assert "=f.csv" not in client.get(IMPORTS_URL).text
    client.force_login(outsider)
    assert client.get(path.replace("north", "south")).status_code == 404
    assert client.post(path.replace("north", "south") + "discard/").status_code == 404


def test_unmatched_product_can_be_merged_and_unmerged(client, driver, other_shop, tmp_path):
    driver.import_files("product_id,name\nmug,Blue Mug\n", "customer_id,product_id\na,Mug (blue)\n")
    IngestionDriver(other_shop, tmp_path).patch_products({"product_id": "theirs"})
    [unmatched_product] = client.get(IMPORTS_URL + "unmatched/").context["page"].rows
    path = f"{IMPORTS_URL}unmatched/{unmatched_product.pk}/"
    [target] = client.get(path).context["candidates"]
    assert client.post(path, {"target": other_shop.products.get().pk}).status_code == 404
    response = client.post(path, {"target": target.pk}, follow=True)
    assert (driver.purchased_units, "Everything matches" in response.text) == ({("a", "mug"): 1}, True)
    [reference] = response.context["merged_references"]
    client.post(f"{IMPORTS_URL}merged/{reference.pk}/part/")
    assert driver.purchased_units == {("a", "Mug (blue)"): 1}


def test_unknown_stock_words_can_be_mapped_and_the_mapping_is_saved(client, driver):
    catalogue = "product_id,name,availability\nx,X,<b>Plenty\ny,Y,Soon\n"
    response = upload_files(client, catalogue)
    assert "What the stock words mean" in response.text
    assert "<b>Plenty" not in response.text
    response = submit_review_form(
        client, response, **{"f0_0-stock-<b>Plenty": "in-stock", "f0_0-more-stock": "soon=sold-out"}
    )
    confirm_and_run_import(client, driver, response)
    assert driver.recommendable_ids == {"x"}
    assert upload_files(client, catalogue).context["can_import"]


def test_preview_warns_of_missing_fields_and_hides_phone_numbers(client):
    response = upload_files(client, "order_id,phone,sku,Remark\n1,+46 70 123 45 67,x,a\n2,,x,b\n")
    for warning in ("1 of 2 rows has no customer", "All 2 rows have no date", "All 2 purchases have no price"):
        assert warning in response.text
    assert "<strong>Not read:</strong> Remark." in response.text
    assert "123 45 67" not in response.text
    assert "1234567" not in response.text


def test_held_upload_is_explained_and_confirmed_on_the_review_page(client, driver):
    driver.import_files(build_catalogue_csv(50).replace("Product", "<b>Product"))
    review_response = upload_files(client, build_catalogue_csv(4))
    submit_review_form(client, review_response, confirm="", complete="on")
    with pytest.raises(ApplicationError):
        run_job_inline(held_job := driver.client.jobs.first())
    assert "Needs an answer" in client.get(IMPORTS_URL).text
    html = client.get(review_response.request["PATH_INFO"]).text
    confirmation_url = f"{IMPORTS_URL}held/{held_job.pk}/confirm/"
    assert all(fragment in html for fragment in ("46 of the 50 products", "&lt;b&gt;Product", confirmation_url))
    assert client.post(confirmation_url)["Location"] == client.post(confirmation_url)["Location"]
    run_job_inline(driver.client.jobs.first())
    assert len(driver.recommendable_ids) == 4


def test_report_and_job_pages_list_unread_columns(client, driver):
    report = driver.import_files("order_id,product_id,<b>Shelf\n1,mug,A\n")
    for url in (f"{IMPORTS_URL}{report['import']}/", f"/clients/north/jobs/{driver.client.jobs.get().pk}/"):
        assert "&lt;b&gt;Shelf" in client.get(url).text


@pytest.mark.parametrize(
    ("csv_text", "option", "answer", "label"),
    [
        ("product,quantity,price,date\nA,1,3.50,2026-03-01\n", "content", "interactions", "Sales or other events"),
        ("order_id,sku,price,discount\n1,A,4,0.50\n", "discount_type", "amount", "0.50 is 0.50 off"),
    ],
)
def test_ambiguous_file_prompts_for_an_option_and_saves_it(client, driver, csv_text, option, answer, label):
    response = upload_files(client, csv_text)
    option_field = response.context["cards"][0].error_option_field
    assert (option_field.name, label in str(option_field), "the option" in response.text) == (option, True, False)
    confirm_and_run_import(client, driver, response, **{f"f0_0-option-{option}": answer})
    assert driver.stats.revenue == {"": 3.5}
    assert upload_files(client, csv_text).context["can_import"]
    assert driver.import_files(csv_text)["duplicates"] == 1


def run_import_until_question(client, driver, csv_text, **overrides):
    """Return the job that imports `csv_text` from the review page and stops at a question."""
    submit_review_form(client, upload_files(client, csv_text), confirm="", **overrides)
    with pytest.raises(ApplicationError):
        run_job_inline(job := driver.client.jobs.first())
    job.refresh_from_db()
    return job


@pytest.mark.parametrize(("answer", "expected_units"), [("repeated", 1), ("additional", 2)])
def test_guest_sales_question_accepts_only_the_first_valid_answer(client, driver, answer, expected_units):
    sales = "product,quantity,price,date\nA,1,10,2026-03-01\n"
    driver.import_files(sales, options={"content": "interactions"})
    job = run_import_until_question(client, driver, sales + "B,1,10,2026-03-01\n")
    assert (job.status, "option guest_sales" in job.error) == ("failed", True)
    job_url, answer_url = f"/clients/north/jobs/{job.pk}/", f"{IMPORTS_URL}held/{job.pk}/guest-sales/"
    html = client.get(job_url).text
    assert all(fragment in html for fragment in ("1 of them matches", "Further sales", "Needs an answer", answer_url))
    assert not any(fragment in html for fragment in ("guest_sales", "Try again", "Failed"))
    assert "guest_sales" not in client.get(IMPORTS_URL).text + client.get("/clients/north/").text
    assert client.post(answer_url, {"answer": "other"})["Location"] == job_url
    locations = {
        client.post(answer_url, {"answer": posted_answer})["Location"]
        for posted_answer in (answer, "repeated", "additional")
    }
    run_job_inline(next_job := driver.client.jobs.first())
    assert locations == {f"/clients/north/jobs/{next_job.pk}/"}
    assert driver.purchased_units == {(None, "A"): expected_units, (None, "B"): 1}
    assert "Answered" in client.get(job_url).text


@pytest.mark.parametrize("path", ["held/{job}/discard/", "uploads/{upload}/discard/"])
def test_held_catalogue_needs_an_answer_until_it_is_discarded(client, driver, viewer, editor, path):
    driver.import_files(build_catalogue_csv(50))
    job = run_import_until_question(client, driver, build_catalogue_csv(4), complete="on")
    job_url = f"/clients/north/jobs/{job.pk}/"
    html = client.get(job_url).text
    assert ("46 of the 50" in html, "46 products" in html, "Discard the import" in html) == (True, False, True)
    urls = (job_url, "/clients/north/jobs/", "/clients/north/")
    assert all("Needs an answer" in client.get(url).text for url in urls)
    discard_url = IMPORTS_URL + path.format(job=job.pk, upload=job.arguments["upload"])
    client.force_login(viewer)
    assert client.post(discard_url).status_code == 403
    client.force_login(editor)
    client.post(discard_url)
    assert not any(label in client.get(url).text for url in urls for label in ("Needs an answer", "Failed"))
    assert "was discarded" in client.post(f"{IMPORTS_URL}held/{job.pk}/confirm/", follow=True).text
    assert (uploads.list_upload_ids(driver.client), driver.client.jobs.first()) == ([], job)


def test_reimporting_an_upload_closes_its_question(client, driver):
    driver.import_files(build_catalogue_csv(50))
    job = run_import_until_question(client, driver, build_catalogue_csv(4), complete="on")
    confirm_and_run_import(client, driver, client.get(f"{IMPORTS_URL}uploads/{job.arguments['upload']}/"), complete="")
    assert "Answered" in client.get(f"/clients/north/jobs/{job.pk}/").text


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("0,a@x.example,", ["“0”"]),
        ("0,,+46701234512", ["“0”"]),
        ("guest,a@x.example,", ["“guest”"]),
        ("0,,", []),
        ("7,a@x.example,", []),
    ],
)
def test_preview_warns_of_placeholder_customer_ids(client, cells, expected):
    response = upload_files(client, "customer_id,email,phone,sku\n" + f"{cells},x\n" * 2)
    warnings = response.context["cards"][0].preview.warnings
    assert [warning.split()[0] for warning in warnings if "placeholder" in warning] == expected
