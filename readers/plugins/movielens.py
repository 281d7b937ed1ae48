"""GroupLens's MovieLens ratings and movies, in the layouts of 100K, of 1M and 10M, and of the later CSV files."""

import re
from functools import cached_property

import polars as pl

from readers import Batch, Layout, ReadError, TableReader, text
from readers.formats.detection import open_raw_table
from readers.formats.headerless import HeaderlessTable
from readers.formats.raw_table import RawTable
from readers.parsing.strings import parse_lists

GENRES = (
    *("unknown", "Action", "Adventure", "Animation", "Children's", "Comedy", "Crime", "Documentary", "Drama"),
    *("Fantasy", "Film-Noir", "Horror", "Musical", "Mystery", "Romance", "Sci-Fi", "Thriller", "War", "Western"),
)
RATING_COLUMNS = ("userId", "movieId", "rating", "timestamp")
# For each format without a header: the pattern of its first line, its separator and its columns.
HEADERLESS_FORMATS = (
    (r"\d+::\d+::[\d.,]+::\d+", "::", RATING_COLUMNS),
    (r"\d+\t\d+\t[0-5]([.,]\d+)?\t\d+\t?", "\t", RATING_COLUMNS),
    (r"\d+::((?!::).)+::((?!::).)*", "::", ("movieId", "title", "genres")),
    (r"\d+(\|[^|]*){4}(\|[01]){19}", "|", ("movieId", "title", "released", "on video", "IMDb URL", *GENRES)),
)
# The files of users, tags and links, which other readers would mistake for purchases or products.
UNSUPPORTED_FIRST_LINE = (
    r"\d+::[MF]::\d+::.*|\d+::\d+::.*::\d+|\d+\|\d+\|[MF]\|.*|(userId,movieId,tag|movieId,(imdb|tag)Id),.*"
)

RATINGS = Layout(
    {"customer_id": "userId", "product_id": "movieId", "value": "rating", "timestamp": "timestamp"},
    required=["customer_id", "product_id", "value"],
)
MOVIES = Layout(
    {"product_id": "movieId", "name": "title", "genres": "genres", "url": "IMDb URL"} | {name: name for name in GENRES},
    required=["product_id", "name"],
)


class MovieLensReader(TableReader):
    """Reads ratings as events, and movies as products with their genres as categories."""

    name = "movielens"
    title = "MovieLens ratings or films"
    layouts = (RATINGS, MOVIES)

    def recognises(self) -> bool:
        if any(
            re.fullmatch(pattern, self.first_line)
            for pattern in (UNSUPPORTED_FIRST_LINE, *(row[0] for row in HEADERLESS_FORMATS))
        ):
            return True
        return super().recognises() and len(self.mapping) == len(self.columns)

    @cached_property
    def first_line(self) -> str:
        return text.head(self.file, self.options.encoding).lstrip()[:1000].partition("\n")[0].rstrip(" ")

    @cached_property
    def raw_table(self) -> RawTable:
        for pattern, separator, columns in HEADERLESS_FORMATS:
            if re.fullmatch(pattern, self.first_line):
                return HeaderlessTable(self.file, separator, columns, self.options.encoding)
        if re.fullmatch(UNSUPPORTED_FIRST_LINE, self.first_line):
            raise ReadError("This MovieLens file holds neither ratings nor films.")
        return open_raw_table(self.file, self.known_names, self.options)

    def convert(self, rows: pl.DataFrame) -> Batch:
        if self.layout is RATINGS:
            return Batch(rows.with_columns(type=pl.lit("rating")))
        flagged_genres = pl.concat_list(pl.when(pl.col(genre) == "1").then(pl.lit(genre)) for genre in GENRES[1:])
        listed_genres = parse_lists(rows["genres"].replace("(no genres listed)", None))
        return Batch(
            products=rows.with_columns(categories=pl.coalesce(listed_genres, flagged_genres.list.drop_nulls()))
        )
