"""The warnings and rejected rows in an import's report."""

import pytest

from comordo.core.errors import ApplicationError

UNDATED_ORDERS = "order_id,product_id,Shelf mark\n1,mug,A\n"
REJECTED_ORDERS = "customer_id,product_id,Antal\nann,mug,many\nbo,mug,few\n"


@pytest.mark.parametrize("dry_run", [False, True])
def test_report_has_the_unread_columns_and_warnings_of_each_file(driver, dry_run):
    report = driver.import_files(UNDATED_ORDERS, "product_id,name\nmug,Mug\n", dry_run=dry_run)
    orders, products = report["files"]
    assert (orders["unread_columns"], products["unread_columns"], products["warnings"]) == (["Shelf mark"], [], [])
    assert all(word in " ".join(orders["warnings"]) for word in ("customer", "date", "price"))
    assert report["warnings"] == orders["warnings"]


@pytest.mark.parametrize(
    ("text", "column"), [(REJECTED_ORDERS, "Antal"), ("customer_id,Artikelnummer,quantity\nann,,1\n", "Artikelnummer")]
)
def test_import_with_only_rejected_rows_fails_and_names_the_column(driver, text, column):
    with pytest.raises(ApplicationError, match=f"rows were rejected: .*{column}"):
        driver.import_files(text)
    assert not driver.client.imports.exists()
    assert driver.client.jobs.get().result["rejected_rows"][0]["line"] == 2


def test_rejected_file_beside_a_usable_one_gives_a_warning(driver):
    assert "rows were rejected: Antal" in driver.import_files(REJECTED_ORDERS, UNDATED_ORDERS)["warnings"][0]


def test_loading_a_file_with_rejected_rows_again_succeeds(driver):
    driver.import_files("swedish-excel.csv")
    assert driver.import_files("swedish-excel.csv")["stored"] == 0
