"""Measurements of an image file. A file that Pillow cannot read raises."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from flows.craft.palettes import rgb

# The RGB distance at which a pixel has nothing to do with a colour.
_UNRELATED = 64


def contrast(path: Path) -> float:
    """RMS contrast: 0 for one flat colour, 0.5 for half black and half white."""
    return float(_pixels(path, "L").std() / 255)


def palette_match(path: Path, palette: Sequence[str]) -> float:
    """How near the pixels are, on average, to their nearest colour in the palette; 0..1."""
    pixels = _pixels(path, "RGB")
    distances = [np.linalg.norm(pixels - rgb(colour), axis=-1) for colour in palette]
    return float(np.clip(1 - np.min(distances, axis=0) / _UNRELATED, 0, 1).mean())


def _pixels(path: Path, mode: str) -> NDArray[np.float64]:
    with Image.open(path) as image:
        return np.asarray(image.convert(mode), dtype=np.float64)
