"""Measurements of a 16-bit WAV file. Any other file, or one with no samples, raises."""

import math
import wave
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

SILENT_DBFS = -60.0


def clipping(path: Path) -> float:
    """The share of samples at full scale."""
    samples, _ = _read(path)
    return float(np.mean(np.abs(samples) >= 1))


def silence(path: Path) -> float:
    """The share of 20 ms windows no louder than SILENT_DBFS."""
    samples, per_second = _read(path)
    windows = np.array_split(samples, max(1, len(samples) * 50 // per_second))
    return sum(_dbfs(window) <= SILENT_DBFS for window in windows) / len(windows)


def loudness_dbfs(path: Path) -> float:
    """The RMS level, from SILENT_DBFS up to 0. It is not weighted for the ear, as LUFS is."""
    samples, _ = _read(path)
    return _dbfs(samples)


def _dbfs(samples: NDArray[np.float64]) -> float:
    power = float(np.mean(samples**2))
    return max(SILENT_DBFS, 10 * math.log10(power)) if power else SILENT_DBFS


def _read(path: Path) -> tuple[NDArray[np.float64], int]:
    with wave.open(str(path), "rb") as file:
        if file.getsampwidth() != 2:
            raise ValueError(f"{path} is {8 * file.getsampwidth()}-bit; convert it to 16-bit")
        samples = np.frombuffer(file.readframes(file.getnframes()), dtype=np.int16)
        per_second = file.getframerate() * file.getnchannels()
    if not samples.size:
        raise ValueError(f"{path} holds no samples")
    return np.clip(samples / 32767, -1, 1), per_second
