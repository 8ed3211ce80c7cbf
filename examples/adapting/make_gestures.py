"""Write made-up gestures of ten people, and of one new user: python make_gestures.py FOLDER"""

import sys
from pathlib import Path

import numpy as np

SAMPLES, TAKES = 32, 12
PEOPLE = ("ann", "ben", "cho", "dev", "eva", "fay", "gus", "hal", "ida", "jon")
GESTURES = {"wave": (1, 0.5, 0.5), "nod": (0.5, 1, 0.5), "push": (0.5, 0.5, 1)}  # g, on each axis


def write(path, people, rng):
    lines, stroke = ["person,gesture,x,y,z"], np.sin(np.linspace(0, 2 * np.pi, SAMPLES))[:, None]
    for person in people:
        habits = {name: rng.normal(usual, 0.3) for name, usual in GESTURES.items()}
        for name in TAKES * list(GESTURES):
            take = rng.normal(stroke * rng.normal(habits[name], 0.06), 0.05)
            lines += [f"{person},{name},{x:.3f},{y:.3f},{z:.3f}" for x, y, z in take]
    path.write_text("\n".join(lines) + "\n")


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(0)
    write(folder / "people.csv", PEOPLE, rng)
    write(folder / "new_user.csv", ["kim"], rng)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
