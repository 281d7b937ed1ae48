"""A MATLAB file with a sparse matrix of customers by products."""

import struct
import zlib
from collections.abc import Iterator
from typing import IO, Any

import polars as pl
from pydantic import Field

from readers import Batch, Reader, ReadError, limits
from readers.formats.files import check_fits_memory
from readers.parsing.strings import cast_to_text
from readers.reader import FixedEventTypeOptions

SPLIT_NAMES = ("train", "validation", "test")
COMPRESSED_ELEMENT_TYPE = 15


class Options(FixedEventTypeOptions):
    variable: str | None = Field(None, description="The matrix to read, in a file that has several.")


class MatlabReader(Reader):
    """Reads each stored entry of the selected matrices as an event."""

    name = "matlab"
    title = "MATLAB sparse matrix"
    options_model = Options
    priority = 10

    def recognises(self) -> bool:
        return self.file.head.startswith(b"MATLAB ") and self.file.head[126:128] in (b"IM", b"MI")

    def read(self) -> Iterator[Batch]:
        variables = self._load_variables()
        matrices = [variables[name].tocoo() for name in self._select_matrix_names(variables)]
        rows_read, row_count = 0, sum(matrix.nnz for matrix in matrices)
        event_type, value = self.options.event_type or "purchase", pl.col("value")
        is_weighted = event_type == "rating" or any(
            ((matrix.data != 0) & (matrix.data != 1)).any() for matrix in matrices
        )
        for matrix in matrices:
            customers = _look_up_ids(variables, "user_ids", matrix.shape[0], pl.Series(matrix.row))
            products = _look_up_ids(variables, "item_ids", matrix.shape[1], pl.Series(matrix.col))
            cells = pl.DataFrame({"customer_id": customers, "product_id": products, "value": matrix.data.astype(float)})
            cells = cells.with_row_index("line", offset=rows_read + 1)
            for rows in cells.iter_slices(limits.BLOCK_ROWS):
                rows_read += rows.height
                self.file.progress = rows_read / row_count
                yield Batch(
                    rows.with_columns(
                        type=pl.lit(event_type),
                        value=pl.when(bool(is_weighted)).then(value),
                        skipped=pl.when(value == 0).then(pl.lit("quantity of 0")),
                        rejected=pl.when(~value.is_finite() | (value < 0)).then(pl.lit("the value is not a weight")),
                    )
                )

    def _load_variables(self) -> dict[str, Any]:
        from scipy.io import loadmat

        if self.file.head.startswith(b"MATLAB 7.3"):
            raise ReadError("The file is in MATLAB's format 7.3. Save it again with the flag -v7.")
        with self.file.open_seekable() as stream:
            try:
                check_fits_memory(_compute_unpacked_size(stream), "MATLAB file")
                stream.seek(0)
                variables: dict[str, Any] = loadmat(stream, spmatrix=False)
                for matrix in _filter_sparse_matrices(variables).values():
                    matrix.check_format(full_check=True)
            except ReadError:
                raise
            except Exception as error:  # SciPy raises many built-in exception types
                raise ReadError("The file is not a MATLAB file, or it is cut short or damaged.") from error
        return variables

    def _select_matrix_names(self, variables: dict[str, Any]) -> list[str]:
        """Return the option `variable`, or else `A`, or else the splits, or else the name of the only sparse matrix."""
        sparse_names = list(_filter_sparse_matrices(variables))
        if not sparse_names:
            raise ReadError("The file holds no sparse matrix. Save one with A = sparse(A).")
        for names in (
            [[self.options.variable]]
            if self.options.variable
            else [["A"], SPLIT_NAMES, sparse_names * (len(sparse_names) == 1)]
        ):
            if selected_names := [name for name in names if name in sparse_names]:
                return selected_names
        message = f"Set variable to the matrix to read: {' or '.join(sparse_names)}."
        raise ReadError(message, option="variable", choices=sparse_names)


def _filter_sparse_matrices(variables: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in variables.items() if hasattr(value, "tocoo")}


def _compute_unpacked_size(stream: IO[bytes]) -> int:
    """Return the uncompressed bytes of all variables. A compressed variable states its size in its first bytes."""
    tag = struct.Struct("<II" if stream.read(128).endswith(b"IM") else ">II")
    byte_count = 0
    while header := stream.read(tag.size):
        element_type, size = tag.unpack(header)
        end = stream.tell() + size
        byte_count += (
            tag.unpack(zlib.decompressobj().decompress(stream.read(1024), tag.size))[1]
            if element_type == COMPRESSED_ELEMENT_TYPE
            else size
        )
        stream.seek(end)
    return byte_count


def _look_up_ids(variables: dict[str, Any], variable_name: str, expected_count: int, indices: pl.Series) -> pl.Series:
    """Return the ids at `indices` of `variable_name`, or the 1-based indices if there is no such variable."""
    if variable_name not in variables:
        return (indices + 1).cast(pl.String)
    ids = variables[variable_name].ravel()
    if len(ids) != expected_count:
        raise ReadError(f"{variable_name} has {len(ids):,} ids, but the matrix needs {expected_count:,}.")
    values = [cell.item() if cell.size else None for cell in ids] if ids.dtype == object else ids.tolist()
    return cast_to_text(pl.Series(values, strict=False)).str.strip_chars().replace("", None).gather(indices)
