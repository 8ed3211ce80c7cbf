"""Made-up whistles as WAV files, and a microphone's samples for the firmware.

python make_clips.py CLIPS HEADER
"""

import sys
from pathlib import Path

import numpy as np
from scipy.io import wavfile

RATE = 8000
SWEEPS = {"rising": 1, "falling": -1}  # they differ only in order


def whistle(sweep, rng):
    time = np.linspace(-0.5, 0.5, rng.integers(RATE // 8, RATE // 5))
    hertz = rng.uniform(1200, 1800) + sweep * rng.uniform(800, 1200) * time
    return (
        rng.uniform(2000, 20000) * np.cos(np.pi * time) * np.sin(2 * np.pi * hertz.cumsum() / RATE)
    )


def hush(count, rng):
    return rng.normal(0, rng.uniform(2, 60), count)


def main(clips, header):
    rng = np.random.default_rng(0)
    for name in (*SWEEPS, "quiet"):
        (clips / name).mkdir(parents=True, exist_ok=True)
        for take in range(30):
            sound = whistle(SWEEPS[name], rng) if name in SWEEPS else hush(RATE // 4, rng)
            wavfile.write(clips / name / f"{take}.wav", RATE, sound.astype(np.int16))
    heard = hush(2 * RATE, rng)
    for start, sweep in ((RATE // 2, 1), (5 * RATE // 4, -1)):
        sound = whistle(sweep, rng)
        heard[start : start + len(sound)] += sound
    header.parent.mkdir(parents=True, exist_ok=True)
    samples = ",\n".join(str(int(sample)) for sample in heard)
    header.write_text(f"static const int16_t microphone[] = {{\n{samples}\n}};\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
