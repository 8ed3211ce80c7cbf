"""The test images that a model gets most wrong, as the page shows them."""

import base64
import io
from dataclasses import dataclass

import numpy as np

from kilonet.graph import Model
from kilonet.graph.image_spec import ImageSpec
from kilonet.graph.op import Tensor
from kilonet.graph.serial import stored
from kilonet.report import wording
from kilonet.results.misses import misses_of
from kilonet.results.scores import TestSet

MOST_SHOWN = 40


@dataclass(frozen=True)
class WrongImage:
    title: str = stored("title")
    place: str = stored("place")
    channels: tuple[str, ...] = stored("channels")  # each a PNG in base64; a picture has one


def wrong_images(model: Model, test: TestSet) -> tuple[WrongImage, ...]:
    """The surest mistakes first."""
    if not ((image := model.dataset.image) and (places := test.places)):
        return ()
    misses, found = misses_of(model, test), []
    rows = misses.worst(MOST_SHOWN)
    for row, pixels in zip(rows, _as_bytes(image, test.x[:], rows), strict=True):
        truth, answer = misses.truth[row], misses.answer[row]
        if model.classes:
            names = [*model.classes, "another class", model.head.refusal]
            title = f"{names[truth]}, taken for {names[answer]}"
        else:
            values = (test.y[row, truth], test.values(model)[row, truth])
            title = "{} {}, taken for {}".format(
                model.targets[truth].name, *map(wording.amount, values)
            )
        parts = [pixels] if image.is_picture else np.dsplit(pixels, image.channels)
        place = wording.place(places.files[places.file[row]], int(places.line[row]))
        found.append(WrongImage(title, place, tuple(map(_png, parts))))
    return tuple(found)


def _as_bytes(image: ImageSpec, x: Tensor, rows: Tensor) -> Tensor:
    """A frame's channel runs from black to white over its range in all the test."""
    values = image.channels_last(x[rows])
    if not image.is_picture:
        low, high = np.quantile(image.channels_last(x), [0.001, 0.999], axis=(0, 1))
        values = 255 * (values - low) / np.maximum(high - low, 1e-30)
    shape = (-1, image.height, image.width, image.channels)
    return np.nan_to_num(values).clip(0, 255).astype(np.uint8).reshape(shape)


def _png(pixels: Tensor) -> str:
    from PIL import Image  # late: most reports have no image

    content = io.BytesIO()
    Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels).save(content, "PNG")
    return base64.b64encode(content.getvalue()).decode()
