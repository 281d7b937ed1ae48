"""Linking customers and visitors, and reading their attributes and histories."""

from comordo.shop.queries import browse, history


def test_row_with_two_aliases_links_them_and_undo_separates_them(driver):
    driver.import_files("order_id,customer_id,email,product_id\n1,7,,x\n2,,Ann@Example.com,y\n3,,,y\n")
    unlinked_snapshot = driver.snapshot
    assert driver.purchased_units == {("7", "x"): 1, ("ann@example.com", "y"): 1, (None, "y"): 1}
    driver.import_files("order_id,customer_id,email,product_id\n4,7,ann@example.com,x\n")
    assert driver.purchased_units == {("7", "x"): 2, ("7", "y"): 1, (None, "y"): 1}
    assert driver.stats.customers == 1
    driver.undo_last_import()
    assert driver.snapshot == unlinked_snapshot


def test_visitor_is_linked_only_to_its_first_customer(driver):
    driver.post_events({"type": "view", "visitor_id": "v", "product_id": "x"}, {"customer_id": "a", "product_id": "y"})
    driver.post_events({"type": "cart", "visitor_id": "v", "customer_id": "a", "product_id": "y"}, trusted=False)
    driver.post_events({"visitor_id": "v", "customer_id": "b", "product_id": "x"})
    assert driver.get_event_units("view") == {("a", "x"): 1}
    assert driver.purchased_units == {("a", "y"): 1, ("b", "x"): 1}
    assert history.find_visitor(driver.client.pk, "v") == driver.find_customer("a")
    assert len(history.read_visitor_history(driver.client.pk, "v")) == 1
    driver.assert_aggregates_match_recount()


def test_invalid_email_address_links_no_customers(driver):
    driver.import_files("customer_id,email,product_id\n1,n/a,x\n2,n/a,x\n")
    driver.post_events(*({"customer_id": customer_id, "email": "none", "product_id": "x"} for customer_id in "34"))
    assert driver.stats.customers == 4


def test_only_mapped_attributes_are_stored_and_the_mapping_is_saved(driver, other_driver):
    header = "Who,product_id,Billing Name,Segment\n"
    driver.import_files(
        header + "a,x,Ann Smith,gold\n", options={"columns": {"Who": "customer_id", "Segment": "attribute"}}
    )
    driver.import_files(header + "b,x,Bo Jones,silver\n")
    attributes = {str(customer): browse.get_customer_attributes(customer) for customer in driver.client.customers.all()}
    assert attributes == {"a": {"Segment": "gold"}, "b": {"Segment": "silver"}}
    assert not other_driver.client.saved_options.exists()


def test_history_entries_are_paginated_by_cursor(driver):
    driver.post_events(
        *({"customer_id": "a", "product_id": f"p{index}", "timestamp": 1772359200 + index // 2} for index in range(5))
    )
    customer = driver.find_customer("a").pk
    entries = browse.list_history_entries(driver.client, customer)
    assert browse.list_history_entries(driver.client, customer, after=entries[1].position) == entries[2:]
