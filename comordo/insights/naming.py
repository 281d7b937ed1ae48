"""Suggests persona names from distinctive categories, or else from the distinctive terms in product names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from sklearn.preprocessing import MultiLabelBinarizer

from comordo.insights.formatting import format_leaf_category, normalize_case
from recommender.analysis.distinctive_features import DistinctiveFeature, find_distinctive_features

MAX_TOKENIZED_PRODUCTS = 20_000  # the most purchased
CANDIDATE_COUNT = 12
MIN_RELATIVE_DEVIANCE = 0.2  # of a topic, as a fraction of the top topic's
MIN_BIGRAM_RELATIVE_DEVIANCE = 0.45  # for a bigram to replace one of its words
MIN_UNCOVERED_FRACTION = 0.7  # of a term's purchases, that the earlier topics must not cover
MAX_TOPIC_LENGTH = 40

# Words that do not identify a type of product.
STOP_WORDS = ENGLISH_STOP_WORDS | frozenset(
    "black white grey gray red pink orange yellow green blue purple brown beige navy ivory silver gold "  # noqa: SIM905
    "small medium large mini big set pack piece pieces pcs assorted design colour color size new "
    "och med för till svart vit grå röd rosa gul grön blå lila brun liten stor".split()
)


@dataclass(frozen=True)
class ProductFeatures:
    """A binary matrix of the products' categories or name terms."""

    names: list[str]
    matrix: sparse.csr_array  # products × names

    @classmethod
    def from_lists(cls, names_by_product: Sequence[Sequence[str]]) -> "ProductFeatures":
        """Return the multi-hot encoding of each product's feature names."""
        encoder = MultiLabelBinarizer(sparse_output=True)
        matrix = sparse.csr_array(encoder.fit_transform(names_by_product), dtype=np.float32)
        return cls(encoder.classes_.tolist(), matrix)


def suggest_names(
    buyer_counts: sparse.csr_array, product_names: Sequence[str], categories: ProductFeatures
) -> list[str]:
    """Return a unique name for each row of `buyer_counts`, which is personas × products."""
    totals = buyer_counts.sum(axis=1)
    category_topics = [
        [format_leaf_category(categories.names[feature.column]) for feature in _filter_by_deviance(features)]
        for features in find_distinctive_features(buyer_counts @ categories.matrix, totals, CANDIDATE_COUNT)
    ]
    # With fewer categories than personas, the categories cannot distinguish them.
    if len(categories.names) < len(totals):
        category_topics = [[] for _ in totals]
    name_topics = _find_name_topics(buyer_counts, product_names)
    names: list[str] = []
    for number, topic_lists in enumerate(zip(category_topics, name_topics, strict=True), 1):
        candidates = (_format_name(topics[start:]) for topics in topic_lists for start in range(len(topics)))
        names.append(next((name for name in candidates if name not in names), f"Group {number}"))
    return names


def _filter_by_deviance(features: list[DistinctiveFeature]) -> list[DistinctiveFeature]:
    """Return those of the ranked `features` that have at least MIN_RELATIVE_DEVIANCE of the first one's deviance."""
    return [feature for feature in features if feature.deviance >= MIN_RELATIVE_DEVIANCE * features[0].deviance]


def _format_name(topics: list[str]) -> str:
    """Return "A and B shoppers" for the first two `topics`, or "A shoppers" if that is too long or already a list."""
    top_topics = list(dict.fromkeys(topics))[:2]
    joined_topics = " and ".join(top_topics)
    has_separator = re.search(r"[&,/]|\band\b", " ".join(top_topics), re.IGNORECASE)
    if has_separator or len(joined_topics) > MAX_TOPIC_LENGTH:
        return f"{top_topics[0][:MAX_TOPIC_LENGTH]} shoppers"
    return f"{joined_topics} shoppers"


def _extract_terms(product_name: str) -> list[str]:
    """Return the unigrams and bigrams of `product_name`, without stop words, short tokens and tokens with digits."""
    words = [
        word if len(word) > 2 and word not in STOP_WORDS and not any(map(str.isdigit, word)) else ""
        for word in re.findall(r"\w+(?:['’-]\w+)*|[^\w\s]", product_name.lower())
    ]
    return [*filter(None, words), *(" ".join(bigram) for bigram in pairwise(words) if all(bigram))]


def _find_name_topics(buyer_counts: sparse.csr_array, product_names: Sequence[str]) -> list[list[str]]:
    """Return each persona's distinctive product-name terms, selected greedily to cover different products."""
    top_products = np.argsort(-buyer_counts.sum(axis=0), kind="stable")[:MAX_TOKENIZED_PRODUCTS]
    terms = ProductFeatures.from_lists([_extract_terms(product_names[product]) for product in top_products])
    products_by_term = terms.matrix.T.tocsr()
    top_counts, totals = buyer_counts[:, top_products], buyer_counts.sum(axis=1)
    topics_by_persona = []
    features_by_persona = find_distinctive_features(top_counts @ terms.matrix, totals, 4 * CANDIDATE_COUNT)
    for persona_index, features in enumerate(features_by_persona):
        uncovered_counts, topics = top_counts[[persona_index]].toarray()[0], []
        for feature in _filter_by_deviance(features):
            term = _expand_to_bigram(feature, features, terms.names)
            products = products_by_term[[term.column]].indices
            if uncovered_counts[products].sum() > MIN_UNCOVERED_FRACTION * term.count:
                topics.append(normalize_case(terms.names[term.column]))
                uncovered_counts[products] = 0
        topics_by_persona.append(topics)
    return topics_by_persona


def _expand_to_bigram(
    term: DistinctiveFeature, candidates: list[DistinctiveFeature], term_names: list[str]
) -> DistinctiveFeature:
    """Return the bigram in `candidates` that `term` mostly occurs in ("jumbo bag" for "jumbo"), or else `term`."""
    for candidate in candidates:
        contains_term = candidate != term and term_names[term.column] in term_names[candidate.column].split()
        if contains_term and candidate.deviance >= MIN_BIGRAM_RELATIVE_DEVIANCE * term.deviance:
            return candidate
    return term
