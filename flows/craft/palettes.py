"""Palettes for a mood, as lists of "#rrggbb", and measurements of them."""

import colorsys
import random
import re
from collections.abc import Sequence
from statistics import fmean

from flows.craft.moods import MOODS

# Degrees round the colour wheel from the main hue, for each colour from dark to light.
SCHEMES = {
    "analogous": (-30, 0, 0, 30),
    "complementary": (0, 0, 180, 180),
    "triadic": (0, 0, 120, 240),
}


def wheel_palette(mood: str, *, seed: int, scheme: str = "analogous") -> list[str]:
    """Four colours near the mood's hue, dark to light, straying from the scheme by chance."""
    rng = random.Random(seed)
    main_hue = MOODS[mood].hue_degrees + rng.uniform(-30, 30)
    stray = rng.uniform(0, 30)
    darkest, lightest = rng.uniform(0.06, 0.3), rng.uniform(0.6, 0.92)
    palette = []
    for step, offset in enumerate(SCHEMES[scheme]):
        hue = (main_hue + offset + rng.uniform(-stray, stray)) % 360
        lightness = darkest + (lightest - darkest) * step / 3
        colour = colorsys.hls_to_rgb(hue / 360, lightness, MOODS[mood].saturation)
        palette.append("#" + bytes(round(255 * channel) for channel in colour).hex())
    return palette


def rgb(colour: str) -> tuple[int, int, int]:
    if not re.fullmatch(r"#[0-9a-fA-F]{6}", colour):
        raise ValueError(f"{colour!r} is not a colour; write it as #rrggbb")
    red, green, blue = bytes.fromhex(colour[1:])
    return red, green, blue


def contrast_ratio(palette: Sequence[str]) -> float:
    """The WCAG contrast ratio of the lightest colour to the darkest, from 1 to 21."""
    levels = [_luminance(colour) for colour in palette]
    # Unrounded, black and white can come out a hair over 21.
    return round((max(levels) + 0.05) / (min(levels) + 0.05), 6)


def harmony(palette: Sequence[str]) -> float:
    """1 when the hues sit on one of SCHEMES, 0 when 30 degrees off on average. Greys always fit."""
    hues = _hues(palette)
    if not hues:
        return 1.0
    error = min(
        fmean(min(_apart(hue, main + offset) for offset in offsets) for hue in hues)
        for offsets in SCHEMES.values()
        for main in hues
    )
    return max(0.0, 1 - error / 30)


def degrees_from_mood(palette: Sequence[str], mood: str) -> float:
    """The mean distance of the hues from the mood's own, 0..180. All greys count as 180."""
    distances = [_apart(hue, MOODS[mood].hue_degrees) for hue in _hues(palette)]
    return fmean(distances) if distances else 180.0


def _hues(palette: Sequence[str]) -> list[float]:
    colours = (colorsys.rgb_to_hsv(*rgb(colour)) for colour in palette)
    return [360 * hue for hue, saturation, _ in colours if saturation > 0.05]


def _apart(first_degrees: float, second_degrees: float) -> float:
    return abs((first_degrees - second_degrees + 180) % 360 - 180)


def _luminance(colour: str) -> float:
    red, green, blue = (
        level / 12.92 if level <= 0.04045 else ((level + 0.055) / 1.055) ** 2.4
        for level in (channel / 255 for channel in rgb(colour))
    )
    return float(0.2126 * red + 0.7152 * green + 0.0722 * blue)
