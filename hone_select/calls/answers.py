"""Checks what user code returned. Junk is an error, never a score or a verdict."""

import math
import numbers
import reprlib
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from hone_select.errors import InputError
from hone_select.model.candidate import Candidate, Preference, Score, Verdict
from hone_select.model.secrets import scrub
from hone_select.model.settings import Scale
from hone_select.model.values import native
from hone_select.model.wording import OFF_SCALE

Answer = dict[str, Any]
"""The fields of a Call that say what was answered."""


def _answer(value: Any, reason: object = None) -> Answer:
    return {"value": value} if reason is None else {"value": value, "reason": scrub(str(reason))}


def _junk(value: Any, wanted: str) -> InputError:
    return InputError(f"returned {reprlib.repr(value)}, not {wanted}")


def _number(returned: Any) -> float:
    value = returned if type(returned) is float else native(returned)
    if type(value) is float or isinstance(value, numbers.Real | Decimal):
        number = float(value)
        if math.isfinite(number):
            return number
    raise _junk(returned, "a finite number")


def read_score(returned: Any, scale: Scale) -> Answer:
    if not isinstance(returned, Score):
        return {"value": _on_scale(_number(returned), scale)}
    if returned.error or returned.value is None:
        error = scrub(str(returned.error or "gave no score"))
        return _answer(None, returned.reason) | {"error": error}
    answer = _answer(_on_scale(_number(returned.value), scale), returned.reason)
    if returned.confidence is not None:
        answer["confidence"] = _number(returned.confidence)
        if not 0 <= answer["confidence"] <= 1:
            raise _junk(returned.confidence, "a confidence from 0 to 1")
    return answer


def _on_scale(value: float, scale: Scale) -> float:
    # Float error, as in a cosine of 1.0000000000000002, is not a score off the scale.
    if isinstance(scale, str) or min(scale) <= value <= max(scale):
        return value
    for end in scale:
        if math.isclose(value, end, rel_tol=1e-12, abs_tol=1e-15):
            return end
    raise InputError(f"returned {value:.12g}, {OFF_SCALE} of {scale[0]:g} to {scale[1]:g}")


def read_verdict(returned: Any) -> Answer:
    passed, reason = returned, None
    if isinstance(returned, Verdict):
        passed, reason = returned.passed, returned.reason
    if not isinstance(passed := native(passed), bool):
        raise _junk(returned, "True, False or a Verdict")
    return _answer(passed, reason)


def _choice(returned: Any) -> tuple[Any, str | None]:
    if isinstance(returned, Preference):
        return native(returned.winner), returned.reason
    return native(returned), None


def read_preference(returned: Any) -> Answer:
    winner, reason = _choice(returned)
    if not isinstance(winner, str) or winner not in ("first", "second", "tie"):
        raise _junk(returned, '"first", "second" or "tie"')
    return _answer(str.__str__(winner), reason)


def read_position(returned: Any, shown: Sequence[Candidate]) -> Answer:
    position, reason = _choice(returned)
    position = next((place for place, one in enumerate(shown) if one is position), position)
    if type(position) is not int or not 0 <= position < len(shown):
        raise _junk(returned, f"one of the candidates, or its position from 0 to {len(shown) - 1}")
    return _answer(position, reason)


def read_twins(vectors: Any, count: int, similarity: float) -> Answer:
    """Each vector this close to an earlier one that was kept: [position, its twin's, cosine]."""
    import numpy as np

    matrix = np.asarray(vectors, dtype=np.float64)
    if matrix.ndim != 2 or len(matrix) != count or not np.isfinite(matrix).all():
        raise _junk(vectors, f"{count} vectors of finite numbers")
    lengths = np.linalg.norm(matrix, axis=1, keepdims=True)
    matrix = matrix / np.where(lengths == 0, 1, lengths)
    kept = np.ones(count, dtype=bool)
    twins = []
    block = 512  # Rows at a time, so that memory grows with the count and not its square.
    for start in range(0, count, block):
        cosines = (matrix[start : start + block] @ matrix[: start + block].T).round(9)
        for position, row in enumerate(cosines, start):
            earlier = np.where(kept[:position], row[:position], -np.inf)
            if position and earlier.max() >= similarity:
                kept[position] = False
                twins.append([position, int(earlier.argmax()), round(float(earlier.max()), 4)])
    return {"value": twins}
