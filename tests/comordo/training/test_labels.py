"""The user-facing description of a model's quality."""

import pytest

from comordo.training.labels import QualityLabel, describe_quality
from recommender.tuning import Quality


@pytest.mark.parametrize(
    ("case_count", "ndcg", "baseline_ndcg", "lift_error", "expected"),
    [
        (500, 0.15, 0.1, 0.01, QualityLabel("1.5× better than best-sellers", "good")),
        (500, 0.24, 0.02, 0.01, QualityLabel("12× better than best-sellers", "good")),
        (500, 0.103, 0.1, 0.001, QualityLabel("3% better than best-sellers", "good")),
        (500, 0.15, 0.1, 0.03, QualityLabel("About as good as best-sellers")),
        (500, 0.08, 0.1, 0.005, QualityLabel("20% behind best-sellers", "bad")),
        (500, 0.1, 0, 0.01, QualityLabel("Better than best-sellers", "good")),
        (500, 0, 0, 0, QualityLabel("About as good as best-sellers")),
        (5, 0.9, 0.1, 0.01, QualityLabel("Too few orders to measure yet")),
    ],
)
def test_label_reports_only_significant_differences(case_count, ndcg, baseline_ndcg, lift_error, expected):
    quality = Quality(cases=case_count, ndcg=ndcg, error=0.01, best_sellers=baseline_ndcg, lift_error=lift_error)
    assert describe_quality(quality) == expected
