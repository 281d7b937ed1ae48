"""The readers of research data sets: ESWC, MovieLens and MATLAB."""

import io
import zipfile
from datetime import UTC, datetime

import numpy as np
import pytest
from scipy import sparse
from scipy.io import savemat

from readers import ReadError, limits, open_file

LIKES = sparse.csc_array([[1.0, 0, 1], [0, 1, 0]])


def build_mat_file(**variables):
    buffer = io.BytesIO()
    savemat(buffer, variables, do_compression=True)
    return buffer.getvalue()


def test_eswc_likes_and_items_are_read(read_file, sample_directory):
    events = read_file(sample_directory / "eswc-likes.dat", expected_reader="eswc").events
    assert events.select("customer_id", "product_id").rows() == [("u1", "bo1"), ("u1", "bo2"), ("u2", "bo1")]
    products = read_file(sample_directory / "eswc-items.dat", expected_reader="eswc").products
    assert products.select("product_id", "name", "categories").row(1) == ("bo2", "Café Stories (series)", ["book"])


@pytest.mark.parametrize("separator", ["::", "\t", ","])
def test_movielens_ratings_are_read(read_file, sample_directory, separator):
    header = "userId,movieId,rating,timestamp\n" if separator == "," else ""
    text = header + (sample_directory / "movielens-ratings.dat").read_text().replace("::", separator)
    assert read_file(text, expected_reader="movielens").events.select(
        "type", "customer_id", "product_id", "value", "timestamp"
    ).rows() == [
        ("rating", "1", "10", 5, datetime(2000, 12, 31, 22, 12, 40, tzinfo=UTC)),
        ("rating", "1", "20", 3, datetime(2000, 12, 31, 22, 35, 9, tzinfo=UTC)),
        ("rating", "2", "10", 4, None),
    ]


@pytest.mark.parametrize(
    "content",
    [
        "10::Café, The (1995)::Comedy|Romance\n".encode("latin-1"),
        "10|Café, The (1995)|01-Jan-1995|||0|0|0|0|0|1|0|0|0|0|0|0|0|0|1|0|0|0|0\n".encode("latin-1"),
        'movieId,title,genres\n10,"Café, The (1995)",Comedy|Romance\n',
    ],
)
def test_movielens_movies_are_read(read_file, content):
    products = read_file(content, expected_reader="movielens").products
    assert products.select("product_id", "name", "categories").rows() == [
        ("10", "Café, The (1995)", ["Comedy", "Romance"])
    ]


def test_unsupported_movielens_files_are_skipped(sample_directory, tmp_path):
    with zipfile.ZipFile(tmp_path / "ml.zip", "w") as archive:
        archive.write(sample_directory / "movielens-ratings.csv", "ratings.csv")
        archive.writestr("tags.csv", "userId,movieId,tag,timestamp\n1,10,funny,978300760\n")
        archive.writestr("users.dat", "1::F::1::10::48067\n")
        archive.writestr("README", "Summary\n=======\n\nThese files hold ratings, and films.\n")
    contents = open_file(tmp_path / "ml.zip")
    assert [source.name for source in contents.sources] == ["ratings.csv"]
    assert len(contents.warnings) == 3


@pytest.mark.parametrize(
    "variables",
    [
        {"A": LIKES, "train": LIKES},
        {"anything": LIKES, "dense": np.ones((2, 2))},
        {"train": LIKES * [[1], [0]], "validation": LIKES * 0, "test": LIKES * [[0], [1]]},
    ],
)
def test_matlab_ids_default_to_one_based_indices(read_file, variables):
    events = read_file(build_mat_file(**variables), expected_reader="matlab").events
    usable = events.filter(events["skipped"].is_null())
    assert sorted(usable.select("customer_id", "product_id", "value").rows()) == [
        ("1", "1", None),
        ("1", "3", None),
        ("2", "2", None),
    ]


@pytest.mark.parametrize("users", [np.array(["0042", "å ö!!"], dtype=object), np.array(["0042", "å ö!!"])])
def test_matlab_ids_and_weights_are_read(read_file, users):
    events = read_file(build_mat_file(A=LIKES * 3, user_ids=users, item_ids=np.array([7.0, 8, 9]))).events
    assert events.select("customer_id", "product_id", "value").rows() == [
        ("0042", "7", 3),
        ("å ö!!", "8", 3),
        ("0042", "9", 3),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (build_mat_file(X=LIKES, Y=LIKES), "Set variable to the matrix to read: X or Y"),
        (build_mat_file(X=np.ones(3)), "no sparse matrix"),
        (build_mat_file(A=LIKES, user_ids=np.arange(5)), "user_ids has 5 ids, but the matrix needs 2"),
        (build_mat_file(A=LIKES)[:-9], "cut short or damaged"),
    ],
    ids=["several", "none", "ids", "cut"],
)
def test_invalid_matlab_file_raises_read_error(read_file, content, message):
    with pytest.raises(ReadError, match=message):
        read_file(content)


def test_matlab_size_is_checked_before_decompression(read_file, monkeypatch):
    monkeypatch.setattr(limits, "MAX_IN_MEMORY_BYTES", limits.MB)
    with pytest.raises(ReadError, match="limit of 1 MB"):
        read_file(build_mat_file(A=LIKES, zeros=np.zeros(200_000)))
