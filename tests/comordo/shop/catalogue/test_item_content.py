"""The item content of training and of `comordo evaluate`."""

import json

from numpy.testing import assert_array_equal

from comordo.shop.queries.dataset import read_dataset
from comordo.workflows.evaluation import read_interactions

PRODUCTS = [
    {
        "product_id": "mug",
        "name": "Mug",
        "description": "é" * 1_200,
        "categories": ["Kitchen > Tea"],
        "brand": "Acme",
        "tags": ["gift"],
        "attributes": {"colour": "blue"},
        "created_at": "2025-01-01T00:00:00Z",
    },
    {"product_id": "pot", "name": "Pot"},
]
ORDERS = "customer_id,product_id,product_name\nc1,mug,\nc1,pot,\nc2,tea,Green tea\n"


def test_training_and_evaluation_build_the_same_content_from_the_same_files(driver, tmp_path):
    paths = [tmp_path / "products.jsonl", tmp_path / "orders.csv"]
    paths[0].write_text("\n".join(map(json.dumps, PRODUCTS)))
    paths[1].write_text(ORDERS)
    driver.import_files(*paths)
    for catalogue in (read_dataset(driver.client).catalogue, read_interactions(paths).catalogue):
        mug_labels = ["category:Kitchen", "category:Kitchen > Tea", "brand:Acme", "tag:gift", "colour:blue"]
        assert catalogue.labels == [mug_labels, [], []]
        assert catalogue.texts == ["Mug " + "é" * 1_000, "Pot", "Green tea"]
        assert_array_equal(catalogue.created, [1_735_689_600, float("nan"), float("nan")])
