"""How every analysis shows an estimate, and the runs that it could not use."""

from collections.abc import Mapping

from hone_select.analysis.estimates import Estimate
from hone_select.model.wording import counted
from hone_select.report.sheet import Share


def share_of(estimate: Estimate) -> Share:
    return Share(estimate.value, estimate.low, estimate.high)


def estimate_cells(estimate: Estimate | None, form: str = ".0%") -> list[str | Share]:
    """A bar, the value and its interval."""
    if estimate is None:
        return ["", "–", "no run tells"]
    interval = f"too few runs ({estimate.tasks})"
    if estimate.low is not None:
        interval = f"{estimate.low:{form}} to {estimate.high:{form}}"
    return [share_of(estimate), f"{estimate.value:{form}}", interval]


def left_out_lines(left_out: Mapping[str, int]) -> list[str]:
    return [f"left out {counted(count, 'run')}: {why}" for why, count in left_out.items()]
