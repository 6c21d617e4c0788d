"""Why a candidate ended where it did, in words."""

from hone_select.model.decision import Standing
from hone_select.model.settings import Settings
from hone_select.model.wording import apart


def reason_for(standing: Standing, leader: Standing, settings: Settings) -> str:
    if standing.why:
        return standing.why
    if standing.fate == "cut":
        assert standing.level is not None
        keep_top = settings.stages[standing.level].keep_top
        total = "no score" if standing.total is None else f"a total of {standing.total:.2f}"
        return f"cut after stage {standing.level + 1}, which keeps the top {keep_top}, with {total}"
    if standing.fate == "unscorable":
        return "nothing scored it, so it ranks after those with a score"
    if standing.total is None or leader.total is None:
        return "ranked lower"
    if standing.total >= leader.total:
        return f"not picked, although its total is {standing.total:.2f}"
    return "lower total, {} against {}".format(*apart(standing.total, leader.total))
