"""A seeded generator of realistic shop data of any size, for the demo, the tests and the benchmarks."""

from recommender.synthetic.shop import THESIS_DATASET_SIZES, Shop, generate, generate_thesis_shop

__all__ = ["THESIS_DATASET_SIZES", "Shop", "generate", "generate_thesis_shop"]
