"""Size limits of input files, and the sizes of the blocks in which they are read."""

MB = 1 << 20
GB = 1 << 30

MAX_FILE_BYTES = 4 * GB
MAX_UNPACKED_BYTES = 8 * GB
MAX_ARCHIVE_FILES = 1000
MAX_COLUMNS = 5000
MAX_CELL_BYTES = 1 * MB
MAX_ROW_BYTES = 16 * MB
MAX_IN_MEMORY_BYTES = 512 * MB  # unpacked, for formats that cannot be streamed
# The rectangles that hold a workbook's cells: the limit grows with the file's size up to MAX_SHEET_CELLS.
MAX_SHEET_CELLS = 50_000_000
MIN_SHEET_CELLS = 4_000_000
SHEET_CELLS_PER_BYTE = 2
# The text in a workbook's cells, which may store a repeated value once: the minimum, plus a multiple of its size.
MIN_SHEET_TEXT_BYTES = 100 * MB
SHEET_TEXT_EXPANSION = 50

BLOCK_BYTES = 8 * MB
BLOCK_ROWS = 200_000
HEAD_BYTES = MB // 4  # the first block, which format detection and previews read


def format_size(byte_count: int) -> str:
    """Return `byte_count` in whole GB or MB, such as `4 GB`."""
    return f"{byte_count // GB} GB" if byte_count >= GB else f"{byte_count // MB} MB"
