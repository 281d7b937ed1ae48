"""The MATLAB export format: the customers × products matrix of the thesis (Hietala 2015, 4.5), and its split."""

from collections.abc import Iterator
from typing import Annotated, Literal

import numpy as np
import polars as pl
from pydantic import Field

from comordo.core.errors import ApplicationError
from comordo.serving.exports import Exporter, Options, Subject
from comordo.serving.exports.exporter import stream_via_temporary_file
from comordo.shop import sql
from comordo.shop.queries.dataset import read_dataset
from comordo.training.data import build_interactions
from recommender.evaluation.filters import Filters
from recommender.evaluation.splits import split_data

Share = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class SplitOptions(Options):
    """The proportions and method of the train, validation and test split."""

    train: Share = Field(70, gt=0, description="The training part's share.")
    validation: Share = Field(15, description="The validation part's share.")
    test: Share = Field(15, description="The test part's share.")
    split: Literal["random", "time"] = Field("random", description="Divide the pairs at random, or the events by time.")
    seed: int = Field(0, ge=0, description="The same seed gives the same random split and sample.")


class MatOptions(Filters, SplitOptions):
    """The filters, and the split that follows them."""


class MatlabExporter(Exporter):
    """Writes sparse binary matrices. It reads the dataset itself, and ignores `tables`."""

    name = "mat"
    title = "MATLAB"
    description = "Sparse matrices split into train, validation and test, for research."
    content_type = "application/x-matlab-data"
    subjects = (Subject.INTERACTIONS,)
    options_model = MatOptions

    def write(self, tables: Iterator[pl.DataFrame]) -> Iterator[bytes]:
        from scipy.io import savemat

        options = self.options
        with sql.read_snapshot():
            dataset = read_dataset(self.client)
            customer_id_by_pk = dict(self.client.customers.values_list("pk", "customer_id"))
        interactions = options.select_subset(build_interactions(self.client, dataset), options.seed)
        if not interactions.n_pairs:
            raise ApplicationError("No customer's interactions are left. Lower the minimums, or raise the maximums.")
        split = split_data(interactions, options.split, (options.train, options.validation, options.test), options.seed)
        subsets = {"A": interactions, "train": split.train, "validation": split.validation, "test": split.test}
        variables = {name: subset.matrix("binary").astype(np.float64) for name, subset in subsets.items()}
        variables["user_ids"] = np.array(
            [customer_id_by_pk[pk] for pk in dataset.customer_pks[interactions.user_ids].tolist()], object
        )
        variables["item_ids"] = dataset.products["product_id"].gather(interactions.item_ids).to_numpy()
        return stream_via_temporary_file(lambda file: savemat(file, variables, do_compression=True, oned_as="column"))
