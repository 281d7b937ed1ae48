"""Suggested persona names."""

import numpy as np
from scipy import sparse

from comordo.insights.naming import ProductFeatures, suggest_names

# Personas × products. Each of the two personas mostly buys two of the four products.
BUYER_COUNTS = sparse.csr_array(np.array([[60, 50, 1, 2], [2, 1, 70, 40]], np.float32))


def get_suggested_names(product_names=("",) * 4, categories=([],) * 4):
    return suggest_names(BUYER_COUNTS, product_names, ProductFeatures.from_lists(categories))


def test_names_use_the_distinctive_categories():
    categories = [["Kitchen > Baking"], ["Kitchen > Cookware"], ["GROCERY > BABY FOODS"], ["Bath & Body"]]
    assert get_suggested_names(categories=categories) == ["Baking and Cookware shoppers", "Baby Foods shoppers"]


def test_names_use_shared_product_name_terms_without_categories():
    product_names = ["JUMBO BAG RED", "JUMBO BAG PINK", "SET OF 6 TEACUPS", "12 SMALL TEACUPS, 25CL"]
    assert get_suggested_names(product_names) == ["Jumbo Bag shoppers", "Teacups shoppers"]


def test_category_shared_by_all_products_is_ignored():
    assert get_suggested_names(["Tea", "Tea", "Ölglas", "Ölglas"], [["All"]] * 4) == ["Tea shoppers", "Ölglas shoppers"]


def test_personas_are_numbered_without_product_names_or_categories():
    assert get_suggested_names() == ["Group 1", "Group 2"]


def test_names_are_unique_and_fit_the_column():
    names = get_suggested_names(categories=[["A > " + "x" * 99]] * 2 + [["B > " + "x" * 99]] * 2)
    assert len(set(names)) == 2
    assert max(map(len, names)) <= 60
