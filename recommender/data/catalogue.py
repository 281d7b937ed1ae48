"""Item metadata: labels, texts and creation times."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Catalogue:
    """Item metadata. Each field that is not None has one entry per item, in item index order."""

    labels: Sequence[Sequence[str]] | None = None  # such as "category:Mugs", "brand:Acme", "colour:blue"
    texts: Sequence[str] | None = None  # name and description; "" for none
    created: np.ndarray | None = None  # Unix seconds; NaN where unknown

    @property
    def has_content(self) -> bool:
        """Whether any item has a label or a text, which content-based algorithms need."""
        return any(len(entry) for field in (self.labels, self.texts) if field is not None for entry in field)

    def select_items(self, items: np.ndarray) -> "Catalogue":
        """Return the catalogue of the item indices `items`, in that order."""
        return Catalogue(
            None if self.labels is None else [self.labels[item] for item in items],
            None if self.texts is None else [self.texts[item] for item in items],
            None if self.created is None else self.created[items],
        )
