"""Access to the files in a path: a plain file, a gzipped file, or the members of a zip archive."""

import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO, Any

from isal import igzip, isal_zlib

from readers import limits
from readers.errors import ReadError

GZIP_MAGIC = b"\x1f\x8b"
ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")
WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "META-INF/manifest.xml"}
ARCHIVE_ERRORS: tuple[Any, ...] = (
    EOFError,
    zipfile.BadZipFile,
    igzip.BadGzipFile,
    zlib.error,
    isal_zlib.error,
    NotImplementedError,
)


@dataclass
class File:
    """A file that can be read from its start any number of times."""

    name: str
    size: int  # in bytes as stored, which may be compressed
    open_stored: Callable[[], AbstractContextManager[IO[bytes]]]
    progress: float = 0.0  # the fraction that the latest read has consumed
    is_truncated: bool = False  # whether the latest complete read found that the end is missing
    cache: dict[str, Any] = field(default_factory=dict)  # expensive parse results, shared by candidate readers

    @cached_property
    def head(self) -> bytes:
        """The first decompressed block."""
        return next(self.blocks(), b"")

    def blocks(self) -> Iterator[bytes]:
        """Yield the decompressed bytes. The first block is small, so that format detection is cheap."""
        with translate_archive_errors(), self.open_stored() as stored_stream:
            is_gzipped = stored_stream.read(2) == GZIP_MAGIC
            stored_stream.seek(0)
            stream = igzip.IGzipFile(fileobj=stored_stream) if is_gzipped else stored_stream
            byte_count = 0
            while block := stream.read(limits.BLOCK_BYTES if byte_count else limits.HEAD_BYTES):
                # End at a character boundary of both UTF-8 and UTF-16, so that each block can be decoded alone.
                for _ in range(64):
                    if block[-2:].isascii():
                        break
                    block += stream.read(2)
                byte_count += len(block)
                _check_unpacked_size(byte_count)
                self.progress = stored_stream.tell() / self.size
                yield block

    @contextmanager
    def open_seekable(self) -> Iterator[IO[bytes]]:
        """Open the decompressed file on disk, for formats that need random access."""
        with ExitStack() as stack:
            stream = stack.enter_context(self.open_stored())
            if isinstance(stream, zipfile.ZipExtFile) or stream.read(2) == GZIP_MAGIC:
                stream = stack.enter_context(tempfile.TemporaryFile())
                stream.writelines(self.blocks())
            stream.seek(0)
            yield stream


def list_files(path: Path, name: str) -> list[File]:
    """Return the members of the zip archive at `path`, or else the file itself under `name`. Workbooks stay whole."""
    file = File(name, path.stat().st_size, lambda: path.open("rb"))
    if file.size > limits.MAX_FILE_BYTES:
        raise ReadError(
            f"The file is larger than the limit of {limits.format_size(limits.MAX_FILE_BYTES)}. Split it or gzip it."
        )
    if not file.head.startswith(ZIP_MAGIC):
        return [file]
    members = list_zip_members(file)
    if WORKBOOK_PARTS & {member.filename for member in members}:
        return [file]
    members = [member for member in members if not member.is_dir() and not _is_hidden(member.filename)]
    if not members:
        raise ReadError("The archive is empty.")
    if len(members) > limits.MAX_ARCHIVE_FILES:
        raise ReadError(f"The archive holds more than the limit of {limits.MAX_ARCHIVE_FILES:,} files.")
    if any(member.flag_bits & 1 for member in members):
        raise ReadError("The archive is protected by a password. Unpack it first.")
    _check_unpacked_size(sum(member.file_size for member in members))
    return [_wrap_zip_member(file, member) for member in members]


def list_zip_members(file: File) -> list[zipfile.ZipInfo]:
    """Return the entries of the zip archive `file`."""
    with translate_archive_errors(), file.open_seekable() as stream, zipfile.ZipFile(stream) as archive:
        return archive.infolist()


def check_fits_memory(byte_count: int, format_name: str) -> None:
    """Raise `ReadError` if `byte_count` is too large for a file of `format_name` to be loaded whole."""
    if byte_count > limits.MAX_IN_MEMORY_BYTES:
        limit = limits.format_size(limits.MAX_IN_MEMORY_BYTES)
        raise ReadError(f"The {format_name} unpacks to more than the limit of {limit}. Save it as CSV, or split it.")


def _wrap_zip_member(file: File, member: zipfile.ZipInfo) -> File:
    @contextmanager
    def open_member() -> Iterator[IO[bytes]]:
        with file.open_seekable() as stream, zipfile.ZipFile(stream) as archive, archive.open(member) as content:
            yield content

    return File(member.filename, member.file_size, open_member)


def _is_hidden(name: str) -> bool:
    path = PurePosixPath(name)
    return path.name.startswith(".") or "__MACOSX" in path.parts


def _check_unpacked_size(byte_count: int) -> None:
    if byte_count > limits.MAX_UNPACKED_BYTES:
        raise ReadError(
            f"The file unpacks to more than the limit of {limits.format_size(limits.MAX_UNPACKED_BYTES)}. Split it."
        )


@contextmanager
def translate_archive_errors() -> Iterator[None]:
    """Convert the errors of a truncated or corrupt archive to `ReadError`."""
    try:
        yield
    except ARCHIVE_ERRORS as error:
        raise ReadError("The archive is cut short or damaged. Download or pack it again.") from error
