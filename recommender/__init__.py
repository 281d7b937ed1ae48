"""Recommendation algorithms that score a history, never a user id.

data = Interactions.from_matrix(matrix)
model = algorithms.create("katz-eig", k=31).fit(data)
model.top(data, n=10).items
"""

from recommender import algorithms
from recommender.data.catalogue import Catalogue
from recommender.data.events import Events, EventType, TypeWeights
from recommender.data.interactions import Interactions
from recommender.errors import DataError, ParameterError, RecommenderError, TooLargeError
from recommender.ranking import Lists

__all__ = [
    "Catalogue",
    "DataError",
    "EventType",
    "Events",
    "Interactions",
    "Lists",
    "ParameterError",
    "RecommenderError",
    "TooLargeError",
    "TypeWeights",
    "algorithms",
]
