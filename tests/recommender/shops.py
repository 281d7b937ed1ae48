"""Small synthetic datasets with known structure, which training is expected to recover."""

import numpy as np

from recommender import Catalogue, Events, Interactions
from recommender.data.events import SECONDS_PER_DAY

START_TIME = 1.6e9


def generate_orders(compute_weights, users=400, orders=2000, days=140, size=4, seed=0):
    """Return `orders` random orders of `size` items each, by `users` users over `days` days.

    `compute_weights(user, day)` takes two columns with a row per order, and returns orders × items of sampling weights.
    """
    rng = np.random.default_rng(seed)
    user, day = rng.integers(0, users, orders), np.sort(rng.uniform(0, days, orders))
    weights = np.broadcast_arrays(compute_weights(user[:, None], day[:, None]), day[:, None])[0]
    items = np.argsort(rng.exponential(size=weights.shape) / (weights + 1e-12), axis=1)[:, :size]
    columns = user.repeat(size), items.ravel(), 3, START_TIME + (day * SECONDS_PER_DAY).round().repeat(size)
    return Interactions.from_events(Events(*columns, np.arange(orders).repeat(size)), users, weights.shape[1])


ITEMS = np.arange(160)
BASE_POPULARITY = 1 / (ITEMS + 5)


def compute_taste_weights(user, day):
    """Return item weights for four groups of users, each of which mostly buys its own quarter of the items."""
    return BASE_POPULARITY * np.where(user % 4 == ITEMS % 4, 20, 1)


def compute_trending_weights(user, day):
    """Return the taste weights, multiplied by a peak of demand of a few months for each item."""
    return compute_taste_weights(user, day) * (0.02 + np.exp(-(((day - ITEMS * 37 % 200) / 30) ** 2)))


def build_catalogue():
    """Return a catalogue that labels each item with its taste group."""
    return Catalogue(labels=[[f"group:{item % 4}"] for item in ITEMS])
