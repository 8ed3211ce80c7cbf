"""The table in each kind of file."""

from dataclasses import replace

from kilonet.data.files.formats.audio import refuse_other_audio
from kilonet.data.files.formats.matlab import is_matlab, read_matlab, refuse_hdf5
from kilonet.data.files.formats.numpy_files import NPY_MAGIC, is_npz, read_npy, read_npz
from kilonet.data.files.formats.parquet import read_parquet
from kilonet.data.files.formats.wav import is_wav, read_wav
from kilonet.data.files.formats.workbook import read_workbook
from kilonet.data.files.log import Log
from kilonet.data.files.parse.text import TextReader
from kilonet.data.files.recorded import without_own_lines
from kilonet.data.files.sources import Source, read_bytes
from kilonet.data.table import ReadOptions

_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_source(source: Source, options: ReadOptions, text: TextReader) -> Log:
    """The first bytes tell the container, whatever the file is called."""
    data = read_bytes(source)
    if is_wav(data):
        return read_wav(source.name, data, options)
    if data.startswith(NPY_MAGIC):
        return read_npy(source.name, data, options)
    if is_npz(data):
        return read_npz(source.name, data, options)
    if is_matlab(source.name, data):
        return read_matlab(source.name, data, options)
    refuse_hdf5(source.name, data)
    refuse_other_audio(source.name, data)
    if data.startswith(b"PAR1") and b"\0" in data[:4096]:
        return read_parquet(source.name, data, options)
    if data.startswith(_WORKBOOK_MAGIC):
        return read_workbook(source.name, data, options)
    data, label = without_own_lines(data)
    log = text.read(source.name, data)
    return replace(log, label=label) if label else log
