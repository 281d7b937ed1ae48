"""Holding a suspicious complete catalogue for confirmation."""

import pytest

from comordo.core.errors import ApplicationError
from comordo.workflows import imports
from tests.support.ingestion import build_catalogue_csv, run_job_inline


def import_held_catalogue(driver, *files, **options):
    """Return `held` of a complete import, after checking that it changed nothing."""
    initial_snapshot = driver.snapshot, driver.client.imports.count()
    with pytest.raises(ApplicationError, match="held for confirmation"):
        driver.import_files(*files, complete=True, **options)
    job = driver.client.jobs.first()
    assert (job.status, (driver.snapshot, driver.client.imports.count())) == ("failed", initial_snapshot)
    return job.result["held"]


@pytest.mark.parametrize("dry_run", [False, True])
def test_catalogue_truncated_in_its_fourth_row_is_held(driver, dry_run):
    driver.import_files(build_catalogue_csv(500))
    held = import_held_catalogue(driver, build_catalogue_csv(4).removesuffix("99\n"), dry_run=dry_run)
    assert (held["products_for_sale"], held["products_removed"]) == (500, 496)
    assert "many_removed" in held["reasons"]
    assert {product["price"] for product in driver.products.values()} == {199}


def test_truncated_catalogue_is_held_even_if_it_removes_little(driver):
    driver.import_files(build_catalogue_csv(4))
    assert import_held_catalogue(driver, build_catalogue_csv(4).removesuffix("uct 3,199\n"))["reasons"] == ["truncated"]


def test_truncated_file_that_is_not_marked_complete_loads_with_a_warning(driver):
    assert (
        "seems to be missing" in driver.import_files(build_catalogue_csv(4).removesuffix("uct 3,199\n"))["warnings"][0]
    )


def test_catalogue_with_many_rejected_rows_is_held(driver):
    assert import_held_catalogue(driver, build_catalogue_csv(100).replace(",199", ",cheap", 16))["reasons"] == [
        "many_rejected"
    ]


@pytest.mark.parametrize(("stored_count", "retained_count"), [(5, 1), (20, 10), (100, 70)])
def test_small_or_ordinary_removal_is_not_held(driver, stored_count, retained_count):
    driver.import_files(build_catalogue_csv(stored_count))
    driver.import_files(build_catalogue_csv(retained_count), complete=True)
    assert len(driver.recommendable_ids) == retained_count


def test_products_that_the_catalogue_lists_as_sold_out_are_not_removals(driver):
    driver.import_files(build_catalogue_csv(100))
    driver.import_files(
        build_catalogue_csv(100).replace("price", "price,in_stock").replace("199", "199,no"), complete=True
    )
    assert driver.recommendable_ids == set()


def test_catalogue_that_omits_the_variants_is_held(driver):
    parents = "product_id,parent_id,name,price\n" + "".join(f"p{index},,Product,\n" for index in range(20))
    driver.import_files(parents + "".join(f"v{index},p{index},Variant,5\n" for index in range(20)))
    assert import_held_catalogue(driver, parents)["products_removed"] == 20


def test_first_catalogue_is_held_only_if_it_omits_nearly_everything(driver):
    driver.import_files("customer_id,product_id\n" + "".join(f"ann,p{index}\n" for index in range(200)))
    assert import_held_catalogue(driver, build_catalogue_csv(3))["products_removed"] == 197
    driver.import_files(build_catalogue_csv(50), complete=True)


def test_confirmed_import_takes_effect_once(driver):
    driver.import_files(build_catalogue_csv(100), "customer_id,product_id\nann,p99\n")
    held = import_held_catalogue(driver, build_catalogue_csv(69))
    assert (held["reasons"], held["examples"][0]) == (["many_removed"], "Product 99")
    held_job = driver.client.jobs.first()
    job = imports.confirm_job(held_job)
    run_job_inline(job)
    assert (len(driver.recommendable_ids), imports.confirm_job(held_job)) == (69, job)
    with pytest.raises(ApplicationError, match="Only an import that is held"):
        imports.confirm_job(job)
