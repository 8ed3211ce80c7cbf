"""A long made-up recording of a workshop, a house and a street, in which nobody speaks."""

import numpy as np
from scipy.signal import butter, fftconvolve, sawtooth, sosfilt

SCENE_SECONDS = (4, 20)
LEVELS = (30, 4000)  # RMS, in counts
HISS = (1, 10)  # the microphone's own


class Scene:
    """Each public method is one source of sound, at any level."""

    def __init__(self, seconds, rate, rng):
        self._rate, self._rng = rate, rng
        self._time = np.arange(round(seconds * rate)) / rate

    def drill(self):
        running = self._gate(self._between(0.2, 1), 0.6, smooth=0.3)
        turns = self._turns(self._between(120, 450) * (0.2 + running) * self._wander(2, 0.05))
        whine = sum(np.sin(k * turns) / k for k in (1, 2, 3, 5, 7))
        return running * (whine + 0.5 * self._band(1000, 3500))

    def fan(self):
        blades = np.sin(self._turns(self._between(40, 250) * self._wander(0.3, 0.02)))
        return self._band(50, self._between(400, 3000)) * (1 + 0.3 * blades) + 0.5 * blades

    def engine(self):
        firing = self._turns(self._between(12, 60) * self._wander(0.4, 0.35)) / (2 * np.pi)
        bangs = np.diff(np.floor(firing), prepend=0) * self._wander(20, 0.3)
        return self._struck(bangs, self._ring(80, 900, 0.012))

    def transformer(self):
        turns = self._turns(self._rng.choice([100, 120]) + 0 * self._time)
        return sum(self._rng.random() * np.sin(k * turns) / k for k in range(1, 20))

    def saw(self):
        return self._band(800, 3500) * np.abs(np.sin(np.pi * self._between(1, 4) * self._time)) ** 2

    def compressed_air(self):
        return self._band(1500, 3900) * self._gate(self._between(0.3, 1.5), 0.25, smooth=0.03)

    def hammer(self):
        return self._struck(self._beats(self._between(0.7, 3)), self._ring(300, 3500, 0.06))

    def footsteps(self):
        return self._struck(self._beats(self._between(1.4, 2.4)), self._ring(60, 400, 0.03))

    def keyboard(self):
        return self._struck(self._scattered(7), self._ring(1200, 3800, 0.005))

    def dishes(self):
        return sum(self._struck(self._scattered(0.8), self._ring(900, 3800, 0.12)) for _ in "abc")

    def rain(self):
        return self._struck(self._scattered(400), self._ring(1000, 3800, 0.001))

    def wind(self):
        return self._band(30, self._between(200, 800)) * self._wander(1, 0.8)

    def traffic(self):
        return self._band(60, 2000) * np.exp(-((self._time % 5 - 2.5) ** 2))

    def siren(self):
        sweep = sawtooth(2 * np.pi * self._between(0.3, 4) * self._time, 0.5)
        return np.tanh(3 * np.sin(self._turns(self._between(600, 1000) * (1 + 0.3 * sweep))))

    def beeper(self):
        tone = np.sin(2 * np.pi * self._between(500, 3200) * self._time)
        return tone * self._gate(self._between(0.7, 4), 0.4, smooth=0.005)

    def melody(self):
        beat = self._between(1.5, 5) * self._time
        notes = self._rng.integers(24, size=int(beat[-1]) + 1)[beat.astype(int)]
        turns = self._turns(self._between(130, 330) * 2 ** (notes / 12))
        return np.exp(-3 * (beat % 1)) * sum(np.sin(k * turns) / k**2 for k in (1, 2, 3))

    def _between(self, low, high):
        return np.exp(self._rng.uniform(np.log(low), np.log(high)))

    def _turns(self, hertz):
        return 2 * np.pi * np.cumsum(hertz) / self._rate

    def _wander(self, hertz, depth):
        knots = self._rng.normal(0, depth, int(self._time[-1] * hertz) + 2)
        return np.exp(np.interp(self._time * hertz, np.arange(len(knots)), knots))

    def _band(self, low, high):
        filters = butter(
            2, [low, min(high, 0.49 * self._rate)], "band", fs=self._rate, output="sos"
        )
        noise = sosfilt(filters, self._rng.standard_normal(len(self._time)))
        return noise / noise.std()

    def _gate(self, hertz, share, smooth):
        taps = round(smooth * self._rate)
        return fftconvolve(self._time * hertz % 1 < share, np.ones(taps) / taps, "same")

    def _beats(self, hertz):
        count = np.floor(self._turns(hertz * self._wander(2, 0.1)) / (2 * np.pi))
        return np.diff(count, prepend=-1) * self._wander(3, 0.3)

    def _scattered(self, a_second):
        draws = self._rng.random(len(self._time))
        return (draws <= max(a_second / self._rate, draws.min())) * self._wander(10, 0.5)

    def _ring(self, low, high, seconds):
        time = self._time[: round(6 * seconds * self._rate)]
        modes = sum(np.sin(2 * np.pi * self._between(low, high) * time) for _ in range(5))
        return (modes + self._rng.standard_normal(len(time))) * np.exp(-time / seconds)

    def _struck(self, blows, ring):
        return fftconvolve(blows, ring)[: len(blows)]


SOURCES = tuple(name for name in vars(Scene) if not name.startswith("_"))


def noises(seconds, rate, seed=0):
    """16-bit samples, and each scene's first sample and name. A third of them have two sources."""
    rng, pieces, scenes, at = np.random.default_rng(seed), [], [], 0
    while at < seconds * rate:
        scene = Scene(rng.uniform(*SCENE_SECONDS), rate, rng)
        names = rng.choice(SOURCES, rng.choice([1, 1, 2]), replace=False)
        sounds = [getattr(scene, name)() for name in names]
        heard = sum(each / each.std() * np.exp(rng.uniform(*np.log(LEVELS))) for each in sounds)
        heard += rng.normal(0, rng.uniform(*HISS), len(heard))
        pieces.append(heard.round().clip(-32768, 32767).astype(np.int16))
        scenes.append((at, " and ".join(names)))
        at += len(heard)
    return np.concatenate(pieces)[: seconds * rate], scenes
