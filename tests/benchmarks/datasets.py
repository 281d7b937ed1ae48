"""The benchmarks' datasets: real ones from the data directory, or else generated ones of the same size."""

import numpy as np
import polars as pl

from readers import open_file
from recommender import Interactions
from recommender.synthetic import generate


def read_dataset(data_directory, name):
    """Return the interactions in the file `name` anywhere under `data_directory`, or None if there is none."""
    path = next(data_directory.rglob(name), None) if data_directory else None
    if path is None:
        return None
    events = pl.concat(batch.events for source in open_file(path).sources for batch in source.batches())
    return Interactions.from_columns(events["customer_id"], events["product_id"])


def load_movielens(data_directory):
    """Return a binary SciPy matrix: MovieLens 1M (`ratings.dat`), or a generated shop of its size."""
    data = read_dataset(data_directory, "ratings.dat")
    matrix = data.matrix() if data else generate_matrix(6040, 3706, 1_000_209, verbose=False)
    report_dataset("MovieLens" if data else "generated", matrix)
    return matrix


def generate_matrix(user_count, item_count, pair_count, verbose=True):
    matrix = generate(
        user_count,
        item_count,
        pair_count,
        group_count=max(8, item_count // 1000),
        guest_share=0,
        reorder_share=0,
        all_sold=True,
    ).matrix()
    if verbose:
        report_dataset("generated", matrix)
    return matrix


def report_dataset(source, matrix):
    print(f"  {source}: {matrix.shape[0]:,} users, {matrix.shape[1]:,} items, {matrix.nnz:,} pairs", flush=True)


def select_top_ten(scores):
    """Return the top 10 items of each row of a baseline's dense `scores`."""
    top_items = np.argpartition(-scores, 10, axis=1)[:, :10]
    return np.take_along_axis(top_items, np.argsort(-np.take_along_axis(scores, top_items, axis=1), axis=1), axis=1)
