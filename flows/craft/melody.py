"""A small synthesiser: one note for each syllable of a lyric, written as a WAV file."""

import random
import wave
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from flows.craft.moods import MOODS
from flows.craft.pronounce import line_stresses
from flows.craft.prosody import sung_lines

SAMPLE_RATE = 16_000
MAX_NOTES = 24  # a sketch of a few seconds, however long the lyric


def synthesise(
    lyrics: str, mood: str, path: Path, *, seed: int, gain: float = 0.8, rests: float = 0.1
) -> Path:
    """Walk the mood's scale, holding stressed syllables longer, and return `path`.

    `gain` is the peak level, so above 1 it clips. `rests` is the chance of a pause after a note.
    A lyric with no words gives one beat of silence.
    """
    rng = random.Random(seed)
    scale, beat_seconds = MOODS[mood].scale, MOODS[mood].syllable_seconds
    root_hz = 196 * 2 ** (rng.randrange(7) / 12)
    pause = np.zeros(round(beat_seconds * SAMPLE_RATE))
    stresses = [stress for line in sung_lines(lyrics) for stress in line_stresses(line)]

    degree = 0
    parts: list[NDArray[np.float64]] = []
    for stressed in stresses[:MAX_NOTES]:
        pitch_hz = root_hz * 2 ** (scale[degree] / 12)
        note = _note(pitch_hz, beat_seconds * (1.5 if stressed else 1))
        parts.append(note * gain * (1 if stressed else 0.7))
        if rng.random() < rests:
            parts.append(pause)
        degree = min(abs(degree + rng.choice((-2, -1, 1, 2))), len(scale) - 1)
    return write_wav(np.concatenate(parts or [pause]), path)


def write_wav(samples: NDArray[np.float64], path: Path) -> Path:
    """Write 16-bit mono. Samples beyond -1..1 clip, as they would in a recorder."""
    with wave.open(str(path), "wb") as file:
        file.setnchannels(1)
        file.setsampwidth(2)
        file.setframerate(SAMPLE_RATE)
        file.writeframes(np.round(np.clip(samples, -1, 1) * 32767).astype(np.int16).tobytes())
    return path


def _note(pitch_hz: float, seconds: float) -> NDArray[np.float64]:
    time = np.arange(round(seconds * SAMPLE_RATE)) / SAMPLE_RATE
    phase = 2 * np.pi * pitch_hz * time
    tone = np.sin(phase) + 0.3 * np.sin(2 * phase) + 0.1 * np.sin(3 * phase)
    # Fading both ends keeps notes from clicking where they meet.
    envelope = np.interp(time, [0, 0.01, seconds - 0.03, seconds], [0, 1, 0.6, 0])
    note: NDArray[np.float64] = tone * envelope
    return note / float(np.abs(note).max())
