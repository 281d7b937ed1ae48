"""The generated products. A collection is one product of each kind in a range, with one design and one launch day."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from recommender.synthetic.vocabulary import BRANDS, DEPARTMENTS, SERIES, STYLES

COLLECTION_SIZE = 5
LATE_LAUNCH_SHARE = 0.25  # of collections
DEMAND_PERIOD_DAYS = 7  # Launches and changes of demand happen at multiples of this.
PRODUCT_RANGES = [product_range for department in DEPARTMENTS for product_range in department]
PRODUCT_KINDS = [kind for product_range in PRODUCT_RANGES for kind in product_range.kinds]


@dataclass(frozen=True)
class SyntheticCatalogue:
    """The latent attributes of the generated products. Each array has one entry per product."""

    group: np.ndarray  # the taste group that prefers the product
    kind: np.ndarray  # an index into PRODUCT_KINDS
    popularity: np.ndarray
    launch_day: np.ndarray  # days since the shop opened
    price: np.ndarray

    @classmethod
    def sample_products(
        cls, product_count: int, group_count: int, day_count: int, rng: np.random.Generator
    ) -> "SyntheticCatalogue":
        """Return `product_count` random products in `group_count` taste groups, launched within `day_count` days."""
        collection, index_in_collection = np.divmod(np.arange(product_count), COLLECTION_SIZE)
        collection_count = collection[-1] + 1
        index_in_group, group = np.divmod(collection, group_count)
        kind = (group % len(DEPARTMENTS) * 2 + index_in_group % 2) * COLLECTION_SIZE + index_in_collection
        # Zipf's law, flattened for the top ranks.
        zipf_weights = (rng.permutation(collection_count) + 3.0)[collection] ** -1.0
        popularity = zipf_weights * rng.lognormal(0, 0.8, product_count)
        is_late = (rng.random(collection_count) < LATE_LAUNCH_SHARE)[collection] & (index_in_group > 0)
        period_count = -(-day_count // DEMAND_PERIOD_DAYS)
        launch_day = is_late * rng.integers(0, period_count, collection_count)[collection] * DEMAND_PERIOD_DAYS
        price_factor = rng.lognormal(0, 0.2, collection_count)[collection]
        price = np.ceil(np.array([product_kind.price for product_kind in PRODUCT_KINDS])[kind] * price_factor) - 0.05
        return cls(group, kind, popularity, launch_day, price.round(2))

    @property
    def is_consumable(self) -> np.ndarray:
        """The mask of products that customers reorder."""
        return np.array([kind.is_consumable for kind in PRODUCT_KINDS])[self.kind]

    def compute_demand(self, day: int, month: float) -> np.ndarray:
        """Return each product's relative sales on `day`: 0 before launch, boosted after it, and seasonal by `month`."""
        peak_months = [product_range.peak_month for product_range in PRODUCT_RANGES]
        seasonality = np.array(
            [np.exp(1.2 * np.cos((month - peak) * np.pi / 6)) if peak else 1.3 for peak in peak_months]
        )
        age_days = day - self.launch_day
        novelty = 1 + 1.5 * (self.launch_day > 0) * np.exp(-np.abs(age_days) / 45)
        return (age_days >= 0) * self.popularity * novelty * seasonality[self.kind // COLLECTION_SIZE]

    def build_product_table(self, opening_date: np.datetime64, rng: np.random.Generator) -> pl.DataFrame:
        """Return the products in the readers' columns, with launch days counted from `opening_date`."""
        count = len(self.kind)
        collection = np.arange(count) // COLLECTION_SIZE
        range_index = self.kind // COLLECTION_SIZE
        # The collections of one range are numbered, so that no two products share a name.
        design = pl.DataFrame({"kind": self.kind}).select(pl.int_range(pl.len()).over("kind")).to_series().to_numpy()
        edition, series = np.divmod(design, len(SERIES))
        finishes = [finish for product_range in PRODUCT_RANGES for finish in product_range.finishes]
        attributes = pl.DataFrame(
            {
                "series": pl.Series(SERIES)[(series + 7 * range_index) % len(SERIES)],
                "edition": edition + 1,
                "kind": pl.Series([kind.name for kind in PRODUCT_KINDS])[self.kind],
                "finish": pl.Series(finishes)[range_index * COLLECTION_SIZE + (design + range_index) % COLLECTION_SIZE],
                "category": pl.Series([product_range.category for product_range in PRODUCT_RANGES])[range_index],
                "purpose": pl.Series([product_range.purpose for product_range in PRODUCT_RANGES])[range_index],
                "brand": pl.Series(BRANDS)[(range_index + design % 3) % len(BRANDS)],
                "style": pl.Series(STYLES)[rng.integers(0, len(STYLES), count)[collection]],
                "price": self.price,
                "on_sale": rng.random(count) < 0.08,
                "available": rng.random(count) > 0.03,
                "created_at": (opening_date + self.launch_day.astype("timedelta64[D]")).astype("datetime64[us]"),
            }
        )
        series_name = pl.when(pl.col("edition") > 1).then(pl.format("{} {}", "series", "edition")).otherwise("series")
        return attributes.select(
            product_id=pl.format("P{}", pl.int_range(pl.len()) + 1001),
            name=pl.format("{} {}, {}", series_name, "kind", "finish"),
            description=pl.format(
                "{} from the {} {} collection by {}. Made for {}.", "kind", "style", series_name, "brand", "purpose"
            ),
            categories=pl.concat_list("category"),
            brand="brand",
            tags=pl.concat_list("style", pl.col("finish").str.to_lowercase()),
            price="price",
            sale_price=pl.when("on_sale").then(((pl.col("price") * 0.8).floor() - 0.05).round(2)),
            currency=pl.lit("EUR"),
            available="available",
            created_at=pl.col("created_at").dt.replace_time_zone("UTC"),
        )
