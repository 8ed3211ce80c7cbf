"""Sound files that are known by their first bytes, and not read."""

import re

from kilonet.errors import InputError

_SIGNATURES = {
    "MP3": rb"ID3[\x02-\x04]\x00|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]",
    "AAC": rb"\xff[\xf1\xf9]",
    "FLAC": rb"fLaC[\x00\x80]",
    "Ogg": rb"OggS\x00",
    "MP4 or M4A": rb"\x00...ftyp",
    "WebM": rb"\x1a\x45\xdf\xa3",
    "AIFF": rb"FORM....AIF[FC]",
    "CAF": rb"caff\x00",
    "AU": rb"\.snd\x00",
    "AMR": rb"#!AMR",
    "Wave64": rb"riff\x2e\x91",
}
_PATTERNS = {kind: re.compile(start, re.DOTALL) for kind, start in _SIGNATURES.items()}
_BYTES_JUDGED = 4096  # spread over the file, so that noise at its start counts for little
_TEXT_SHARE = 0.7  # of the bytes are printable in a noisy log; of random bytes, under 0.4


def refuse_other_audio(name: str, data: bytes) -> None:
    for kind, pattern in _PATTERNS.items():
        if pattern.match(data) and not _is_mostly_text(data):
            raise not_pcm(name, f"is in the {kind} format")


def _is_mostly_text(data: bytes) -> bool:
    """Line noise at the start of a serial log can look like the start of an MP3."""
    some = data[:: len(data) // _BYTES_JUDGED + 1]
    return len(re.findall(rb"[\t\n\r -~]", some)) > _TEXT_SHARE * len(some)


def not_pcm(name: str, cause: str) -> InputError:
    return InputError(
        f"{name} {cause}, and sound is only read from WAV files of PCM or float samples. "
        "Convert it, as with: ffmpeg -i FILE -c:a pcm_s24le NEW.wav"
    )
