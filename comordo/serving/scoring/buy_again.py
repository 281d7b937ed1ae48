"""`buy-again`: the user's own purchases, by how likely a reorder is."""

from collections.abc import Sequence

from comordo.serving.models import Kind
from comordo.serving.reasons import Reason
from comordo.serving.request import UserContext, load_interactions
from comordo.serving.scoring.model import ModelScorer
from comordo.training.bundle import ModelBundle
from recommender import Interactions
from recommender.tasks import Task


class BuyAgainScorer(ModelScorer):
    """Scores the user's whole history with the buy-again model."""

    kinds = (Kind.BUY_AGAIN,)
    priority = 20
    handles_consumed_items = True
    task = Task.BUY_AGAIN
    default_reason = Reason.AGAIN

    def __init__(self, kind: Kind, model_bundle: ModelBundle, allow_repeats: bool) -> None:
        super().__init__(kind, model_bundle, allow_repeats)
        self.keeps_consumed_items = True

    def accepts_user(self, user: UserContext) -> bool:
        return user.is_known

    def load_interactions(self, users: Sequence[UserContext]) -> Interactions:
        return load_interactions(users, self.models[Task.PERSONAL].type_weights)
