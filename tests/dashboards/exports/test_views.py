"""Export downloads, personal data requests and the retention period."""

import codecs
import json
from datetime import UTC, datetime

from comordo.shop.ingestion.api_writes import write_events
from comordo.shop.queries.history import find_customer
from dashboards.downloads import stream_rows_as_csv
from tests.support import shops

EXPORTS_URL = "/clients/north/exports/"


def read_body(response):
    return b"".join(response.streaming_content)


def test_preview_and_download_follow_the_selection(client, shop, editor):
    client.force_login(editor)
    assert "Nothing to export yet" in client.get(EXPORTS_URL).text
    shops.seed_shop(shop)
    query = {"subject": "related", "placement": "cart", "n": 1, "format": "csv"}
    response = client.get(EXPORTS_URL, query)
    assert "exports?subject=related&amp;placement=cart&amp;n=1&amp;format=csv" in response.text
    content = read_body(client.get(f"{EXPORTS_URL}download/", query | {"shown": "csv", "excel": "on"}))
    lines = content.removeprefix(codecs.BOM_UTF8).decode().splitlines()
    assert (content[:3], len(lines)) == (codecs.BOM_UTF8, 21)
    assert [line.split(",")[2] for line in lines[1:9]] == [
        row["related_product_id"] for row in response.context["rows"]
    ]
    for subject in ("personal", "general", "interactions", "products", "<nonsense>"):
        assert client.get(EXPORTS_URL, {"subject": subject, "format": "mat", "n": "x"}).status_code == 200

    matlab_query = {"subject": "interactions", "format": "mat", "shown": "mat"}
    command = client.get(EXPORTS_URL, matlab_query | {"train": 80, "test": 15}).context["command"]
    assert command == "comordo export north interactions --format mat --train 80.0"
    assert read_body(client.get(f"{EXPORTS_URL}download/", matlab_query | {"train": 80})).startswith(b"MATLAB")
    assert "greater than 0" in client.get(f"{EXPORTS_URL}download/", matlab_query | {"train": 0}).text
    assert "Lower the minimums" in client.get(f"{EXPORTS_URL}download/", matlab_query | {"min_users_per_item": 99}).text


def test_viewer_cannot_export_personal_data(client, shop, viewer):
    customer_pk = find_customer(shops.seed_shop(shop).pk, "c1").pk
    client.force_login(viewer)
    assert "customer_id" not in client.get(EXPORTS_URL, {"subject": "personal"}).text
    assert read_body(client.get(f"{EXPORTS_URL}download/")).startswith(b"product_id,")
    for path in (
        "download/?subject=personal",
        "download/?subject=interactions",
        "personal-data/",
        f"personal-data/{customer_pk}/",
    ):
        assert client.get(EXPORTS_URL + path).status_code == 403


def test_editor_can_download_personal_data_and_only_owner_can_erase(client, shop, other_shop, editor, owner):
    for any_shop in (shop, other_shop):
        write_events(any_shop, [shops.build_purchase("<b>1", "tea", email="a@b.se")])
    customer_url, other_shop_customer_url = (
        f"{EXPORTS_URL}personal-data/{find_customer(any_shop.pk, 'a@b.se').pk}/" for any_shop in (shop, other_shop)
    )
    client.force_login(editor)
    assert "no customer by this name" in client.post(f"{EXPORTS_URL}personal-data/", {"customer": "a"}).text
    html = client.post(f"{EXPORTS_URL}personal-data/", {"customer": "A@b.se"}).text
    assert customer_url in html
    assert "<b>1" not in html
    assert json.loads(read_body(client.get(customer_url)))["customer_id"] == "<b>1"
    assert client.post(f"{customer_url}erase/").status_code == 403

    client.force_login(owner)
    assert [
        client.get(other_shop_customer_url).status_code,
        client.post(f"{other_shop_customer_url}erase/").status_code,
    ] == [404, 404]
    assert "Erased a customer." in client.post(f"{customer_url}erase/", follow=True).text
    assert find_customer(shop.pk, "a@b.se") is None
    assert client.get(customer_url).status_code == 404


def test_retention_period_that_deletes_history_requires_confirmation(client, shop, owner):
    write_events(shop, [shops.build_purchase("anna", "tea")])
    client.force_login(owner)

    def post_retention(**values):
        html = client.post(f"{EXPORTS_URL}personal-data/retention/", values, follow=True).text
        shop.refresh_from_db()
        return html

    assert "greater than or equal to 1" in post_retention(retention_days=0)
    assert "This deletes all of the shop's history" in post_retention(retention_days=30)
    assert shop.retention_days is None
    assert "kept for 30 days" in post_retention(retention_days=30, confirmed="")
    assert (shop.retention_days, shop.jobs.get().kind) == (30, "expire")
    post_retention(retention_days="")
    assert shop.retention_days is None


def test_csv_download_escapes_formulas_and_the_filename():
    rows = [("=1+1", -2, None), ("å,b", 0.5, datetime(2026, 1, 2, tzinfo=UTC))]
    response = stream_rows_as_csv('a"b.csv', ["@name", "n", "time"], iter(rows))
    expected = "\ufeff'@name,n,time\n'=1+1,-2.0,\n\"å,b\",0.5,2026-01-02T00:00:00+00:00\n"
    assert read_body(response).decode() == expected
    assert response["Content-Disposition"] == r'attachment; filename="a\"b.csv"'
