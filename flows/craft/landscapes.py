"""A small painter: sky, sun and hills in a given palette, written as a PNG file."""

import math
import random
from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageDraw

from flows.craft.palettes import rgb

SIZE = (320, 180)


def paint_landscape(palette: Sequence[str], path: Path, *, seed: int, haze: float = 0.0) -> Path:
    """Paint with two or more colours and return `path`. `haze` (0..1) washes them toward grey."""
    rng = random.Random(seed)
    *hills, light = sorted((rgb(colour) for colour in palette), key=sum)
    # Pillow draws jagged edges, so draw at twice the size and shrink.
    width, height = 2 * SIZE[0], 2 * SIZE[1]
    fade = Image.linear_gradient("L").resize((width, height))
    top, horizon = (Image.new("RGB", (width, height), colour) for colour in (hills[-1], light))
    image = Image.composite(horizon, top, fade.point(lambda level: min(255, 2 * level)))
    draw = ImageDraw.Draw(image)

    sun = (rng.uniform(0.15, 0.85) * width, rng.uniform(0.15, 0.3) * height)
    draw.circle(sun, rng.uniform(0.06, 0.13) * height, fill=light)

    skyline = rng.uniform(0.45, 0.7)
    for depth, colour in enumerate(reversed(hills)):
        level = skyline + (1 - skyline) * depth / len(hills)
        waves = [(rng.uniform(3, 7) * k, rng.uniform(0, math.tau), 0.05 / k) for k in (1, 2, 5)]
        ridge = [
            (x, height * (level + sum(a * math.sin(f * x / width + p) for f, p, a in waves)))
            for x in range(0, width + 1, 4)
        ]
        draw.polygon([*ridge, (width, height), (0, height)], fill=colour)

    Image.blend(image.reduce(2), Image.new("RGB", SIZE, "darkgrey"), haze).save(path, "PNG")
    return path
