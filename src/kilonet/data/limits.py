"""The largest input that is read. Anything past these is refused before the work starts."""

MAX_BYTES = 1 << 30  # of one file, also after decompression
MAX_COLUMNS = 4096
MAX_CLASSES = 256
