"""The reply reader on recorded replies and on hostile ones, and LLMBar through escalation.

Fails if a target is missed.
"""

import json
import sys
import time
from collections import Counter, defaultdict

from hone_select import Selector
from hone_select.judges import PairJudge
from hone_select.judges.reading import UnreadableReply, read_passed, read_score, read_winner
from tests.benchmarks.quality.recordings import FOLDER, json_lines

HOSTILE = [
    *"{\"'1 \n*[\\",
    *["<think>", "</think>", '{"a":', '{"a":1}', '{"a":1} x ', '" ', "1,", "1/", "Score: 1\n"],
    *["not score: 1. ", "A is ", "no A is better ", "a\n", "score for a ", "give the "],
]


def value(kind, reply, scale=None):
    try:
        if kind == "score":
            return read_score(reply, tuple(scale)).value
        return (read_passed if kind == "gate" else read_winner)(reply).value
    except UnreadableReply:
        return None


def tally(name, rows, key):
    """Print and return the shares exact and wrong. Refusing a reply with no verdict is exact."""
    counts = Counter()
    for row in rows:
        got = value(row["kind"], row["reply"], row.get("scale"))
        if row["kind"] == "choice" and got:
            got = got.lower()
        exact = got == row[key] or (got is not None and got == row.get("also_ok"))
        counts["exact" if exact else "missing" if got is None else "wrong"] += 1
    figures = (
        f"{k} {counts[k]} ({counts[k] / len(rows):.1%})" for k in ("exact", "wrong", "missing")
    )
    print(f"{name}: {len(rows)} replies,", ", ".join(figures))
    return counts["exact"] / len(rows), counts["wrong"] / len(rows)


def won_by(pair, replies):
    """Who wins both orders, when a PairJudge's client gives the recorded replies."""

    def client(request):
        shown = request.messages[-1]["content"]
        return replies["ab" if shown.index("output-a") < shown.index("output-b") else "ba"]

    selector = Selector("llmbar", pairwise=PairJudge("judge", client=client, retries=0))
    result = selector.run(pair["id"], candidates=["output-a", "output-b"], orchestrate=False)
    return result.decision.matches[0].outcome == "won" and result.winner.data[-1]


def compare_with_authors(pairs):
    counts = defaultdict(Counter)
    for pair in pairs:
        for judge, replies in pair["judges"].items():
            for order in ("ab", "ba"):
                got = dict(zip("AB", order, strict=True)).get(value("pair", replies[order] or ""))
                same = got == replies[f"{order}_read"]
                counts[judge]["same" if same else "missing" if got is None else "differs"] += 1
    print("LLMBar, against the authors' own reading:")
    for judge, count in counts.items():
        print(f"  {judge}:", ", ".join(f"{k} {count[k]}" for k in ("same", "differs", "missing")))


def llmbar(pairs):
    print("LLMBar correct_both, through escalation / published:")
    reproduced = True
    for subset, judges in json.loads((FOLDER / "pairs/llmbar.published.json").read_bytes()).items():
        for judge, published in judges.items():
            if judge.startswith("GPT-4/"):
                own = (pair for pair in pairs if pair["subset"] == subset)
                right = sum(won_by(pair, pair["judges"][judge]) == pair["truth"] for pair in own)
                print(f"  {subset} {judge}: {right} / {published['correct_both']}")
                reproduced &= right == published["correct_both"]
    return reproduced


def seconds(reply):
    start = time.process_time()
    for kind in ("score", "gate", "pair"):
        value(kind, reply, (0, 10))
    return time.process_time() - start


def linear():
    """Four times the input takes about 4 times as long if linear, 16 times if quadratic."""
    slowest, growth = (0, ""), (0, "")
    for prefix in ("", '{"score": '):
        for unit in HOSTILE:
            small, large = (seconds(prefix + unit * (n // len(unit)) + "x") for n in (2**18, 2**20))
            slowest = max(slowest, (large, prefix + unit))
            growth = max(growth, (large / max(small, 0.02), prefix + unit))
    print(f"Hostile 1 MB, all three readers: slowest {slowest[0]:.1f} s, on {slowest[1]!r}")
    print(f"Worst growth for 4x the input: {growth[0]:.1f}x, on {growth[1]!r}")
    return growth[0] < 9


def main():
    real, pairs = json_lines("replies.jsonl"), json_lines("pairs/llmbar.jsonl.gz")
    exact, wrong = tally("faults", json_lines("reply_faults.jsonl"), "expect")
    met = {"faults": exact >= 0.9 and wrong == 0}
    exact, wrong = tally("numeric", [r for r in real if r["kind"] == "score"], "value")
    met["numeric"] = exact >= 0.85 and wrong <= 0.01
    tally("choices", [r for r in real if r["kind"] == "choice"], "value")
    compare_with_authors(pairs)
    met |= {"LLMBar": llmbar(pairs), "linear time": linear()}
    if missed := [target for target, is_met in met.items() if not is_met]:
        sys.exit(f"missed: {', '.join(missed)}")
