"""Content features of items: one-hot labels and the TF-IDF of texts.

scikit-learn and SciPy are imported inside the functions, which only training calls, so web processes never load them.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from recommender.data.catalogue import Catalogue
from recommender.errors import DataError

if TYPE_CHECKING:
    from scipy import sparse

MAX_VOCABULARY_SIZE = 20_000


def build_content_features(catalogue: Catalogue, n_items: int, text_weight: float = 1.0) -> "sparse.csr_array":
    """Return items × features: 1 for each label, then the text's TF-IDF vector scaled to the norm `text_weight`."""
    from scipy import sparse

    if any(field is not None and len(field) != n_items for field in (catalogue.labels, catalogue.texts)):
        raise DataError(f"The catalogue needs one entry for each of the {n_items} items.")
    feature_blocks = [sparse.csr_array((n_items, 0))]
    if catalogue.labels is not None:
        feature_blocks.append(_count_terms(catalogue.labels, analyzer=lambda labels: sorted(set(labels))))
    if catalogue.texts is not None and text_weight > 0:
        feature_blocks.append(_compute_tf_idf(catalogue.texts) * text_weight)
    return sparse.hstack(feature_blocks, format="csr", dtype=np.float32)


def _count_terms(documents: Sequence[Any], **vectorizer_options: Any) -> "sparse.csr_array":
    """Return documents × terms of counts, with the terms in order of first occurrence."""
    from scipy import sparse
    from sklearn.feature_extraction.text import CountVectorizer

    vectorizer = CountVectorizer(dtype=np.float64, **vectorizer_options)
    if not any(map(vectorizer.build_analyzer(), documents)):  # CountVectorizer rejects an empty vocabulary.
        return sparse.csr_array((len(documents), 0))
    counts = sparse.csr_array(vectorizer.fit_transform(documents))
    return counts[:, list(vectorizer.vocabulary_.values())].sorted_indices()


def _compute_tf_idf(texts: Sequence[str]) -> "sparse.csr_array":
    """Return the L2-normalized, sublinear TF-IDF of `texts`, over the `MAX_VOCABULARY_SIZE` most frequent terms."""
    from scipy import sparse
    from sklearn.feature_extraction.text import TfidfTransformer

    counts = _count_terms(texts)
    if not counts.shape[1]:
        return counts
    # CountVectorizer's `max_features` uses an unstable sort, so it would break ties differently between machines.
    frequent_terms = np.argsort(-counts.sum(axis=0), kind="stable")[:MAX_VOCABULARY_SIZE]
    return sparse.csr_array(TfidfTransformer(sublinear_tf=True).fit_transform(counts[:, frequent_terms]))
