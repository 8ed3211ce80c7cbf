"""Made-up shapes that lie anywhere in the image: as pictures, and as a thermal array's log.

python make_images.py PICTURES LOG
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

SHAPES = {  # each has five cells, so only their arrangement tells them apart
    "cross": [[1, 0, 1], [0, 1, 0], [1, 0, 1]],
    "plus": [[0, 1, 0], [1, 1, 1], [0, 1, 0]],
    "corner": [[1, 0, 0], [1, 0, 0], [1, 1, 1]],
}
SIDE = 8  # cells


def placed(shape, rng):
    """(SIDE, SIDE): 1 on the shape, and 0 around it."""
    top, left = rng.integers(SIDE - 2, size=2)
    return np.pad(shape, ((top, SIDE - 3 - top), (left, SIDE - 3 - left)))


def write_pictures(folder, rng, count=40):
    for name, shape in SHAPES.items():
        (folder / name).mkdir(parents=True, exist_ok=True)
        for number in range(count):
            cells = np.kron(placed(shape, rng), np.ones((3, 3)))[..., None]
            pixels = rng.uniform(20, 90, 3) + cells * rng.uniform(80, 150, 3)
            pixels += rng.normal(0, 4, pixels.shape)
            picture = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
            picture.save(folder / name / f"{number}.png")


def write_frames(log, rng, count=240):
    lines = [",".join([*(f"t{at}" for at in range(SIDE * SIDE)), "shape"])]
    for name in rng.choice(list(SHAPES), count):
        celsius = rng.uniform(20, 24) + rng.uniform(4, 8) * placed(SHAPES[name], rng)
        celsius += rng.normal(0, 0.3, celsius.shape)
        lines.append(",".join([*(f"{each:.2f}" for each in celsius.ravel()), name]))
    log.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    write_pictures(Path(sys.argv[1]), np.random.default_rng(0))
    write_frames(Path(sys.argv[2]), np.random.default_rng(0))
