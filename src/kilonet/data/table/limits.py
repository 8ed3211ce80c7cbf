"""The largest input that is read, and how much of it may be lost before reading stops."""

MAX_BYTES = 1 << 30  # of one file, also after decompression
MAX_CELLS = 200_000_000  # of one file, rows times columns
MAX_SHEET_CELLS = 30_000_000
MAX_COLUMNS = 4096
MAX_LINE = 131_072  # characters; a longer line is never a row
MAX_CLASSES = 256
MAX_JSON_VALUES = 5_000_000  # of one document
MAX_DEPTH = 32  # of structs, cells or records within one another
MAX_ARRAYS = 250_000  # in the cells and structs of one MATLAB file
FEW_LINES = 5  # any reset or power cut may cost so many


def is_much(lost: int, total: int) -> bool:
    """More than a quarter, and more than a few lines."""
    return lost > FEW_LINES and 4 * lost > total
