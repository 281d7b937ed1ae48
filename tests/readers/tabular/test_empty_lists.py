"""Empty cells in the columns of categories and tags."""

import pytest


@pytest.mark.parametrize(
    ("reader", "header", "row", "list_columns"),
    [
        ("shopify", "Handle,Title,Variant Price", "cap,Cap,15", "Type,Tags"),
        ("woocommerce", "ID,Type,Name,Regular price,Is featured?", "1,simple,Cap,15,0", "Categories,Tags"),
        ("table", "product_id,name,price", "cap,Cap,15", "category,tags"),
        ("table", "product_id,name,price", "cap,Cap,15", "department,tags"),
    ],
)
def test_empty_cells_clear_lists_and_missing_columns_do_not(read_file, reader, header, row, list_columns):
    def read_lists(text):
        return read_file(text, expected_reader=reader).products.select("categories", "tags").rows()

    assert read_lists(f"{header}\n{row}\n") == [(None, None)]
    assert read_lists(f"{header},{list_columns}\n{row},,\n") == [([], [])]
