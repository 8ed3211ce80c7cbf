"""What a model of images takes: pictures, or the frames of a sensor array."""

from dataclasses import dataclass

from kilonet.graph.op import Tensor
from kilonet.graph.serial import stored


@dataclass(frozen=True)
class ImageSpec:
    """A picture is bytes, with each pixel's channels side by side. A frame is readings: the first
    channel row by row, and then the next."""

    width: int = stored("width")
    height: int = stored("height")
    channels: int = stored("channels")
    is_picture: bool = stored("is_picture", False)

    @property
    def pixels(self) -> int:
        return self.height * self.width

    @property
    def size(self) -> int:
        return self.pixels * self.channels

    @property
    def sides(self) -> tuple[int, ...]:
        """As --size and --frame take them."""
        return self.width, self.height, self.channels

    @property
    def shape(self) -> tuple[int, ...]:
        """Of what the C takes."""
        return (self.height, self.width, self.channels) if self.is_picture else (self.size,)

    @property
    def title(self) -> str:
        sides = f"{self.width}x{self.height}"
        if self.is_picture:
            return f"{'grey' if self.channels == 1 else 'RGB'} pictures of {sides}"
        return f"frames of {sides}" + f" with {self.channels} channels" * (self.channels > 1)

    def channels_last(self, rows: Tensor) -> Tensor:
        """(rows, pixels, channels), from what the C takes."""
        if self.is_picture:
            return rows.reshape(-1, self.pixels, self.channels)
        return rows.reshape(-1, self.channels, self.pixels).transpose(0, 2, 1)
