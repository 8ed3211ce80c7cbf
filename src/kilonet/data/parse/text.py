"""The table in a file of text."""

from kilonet.data.log import Log
from kilonet.data.parse.lines import read_lines
from kilonet.data.parse.log import read_log
from kilonet.data.table import ReadOptions


def read_text(file: str, data: bytes, options: ReadOptions) -> Log:
    return read_log(read_lines(file, data, options.encoding), options)
