"""User-facing labels for tasks and for a model's quality."""

from dataclasses import dataclass

from recommender.tasks import Task
from recommender.tuning import Quality

TASK_LABELS = {
    Task.PERSONAL: "For you",
    Task.SHORT: "Related products and new visitors",
    Task.TOGETHER: "Bought together",
    Task.CART: "Goes with the cart",
    Task.BUY_AGAIN: "Buy again",
    Task.POPULAR: "Best-sellers",
    Task.TRENDING: "Trending",
    Task.NEW: "New products",
}


@dataclass(frozen=True)
class QualityLabel:
    """A comparison with the popularity baseline, such as "1.5× better than best-sellers"."""

    text: str
    tone: str = ""  # "good" or "bad" if the difference is statistically significant


def describe_quality(quality: Quality | None) -> QualityLabel:
    """Return the label of `quality`. A difference within two standard errors is reported as none."""
    if quality is None or not quality.is_reliable:
        return QualityLabel("Too few orders to measure yet")
    if abs(quality.ndcg - quality.best_sellers) <= 2 * quality.lift_error:
        return QualityLabel("About as good as best-sellers")
    if (lift := quality.lift) is None:
        return QualityLabel("Better than best-sellers", "good")
    if lift < 1:
        return QualityLabel(f"{1 - lift:.0%} behind best-sellers", "bad")
    lift_text = f"{lift - 1:.0%}" if lift < 1.05 else f"{lift:.1f}×" if lift < 9.95 else f"{lift:.0f}×"
    return QualityLabel(f"{lift_text} better than best-sellers", "good")
