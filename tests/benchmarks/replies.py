"""Measure the reply reader on recorded replies, and time it on hostile ones.

Usage: python tests/benchmarks/replies.py [DATA_FOLDER]. Exits with 1 if a target is missed.
"""

import gzip
import json
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path

from hone_select.judges.reading import UnreadableReply, read_passed, read_score, read_winner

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


def llmbar(data):
    both, counts = Counter(), defaultdict(Counter)
    with gzip.open(data / "pairs/llmbar.jsonl.gz", "rt", encoding="utf-8") as lines:
        for pair in map(json.loads, lines):
            for judge, replies in pair["judges"].items():
                picks = []
                for order in ("ab", "ba"):
                    got = dict(zip("AB", order, strict=True)).get(
                        value("pair", replies[order] or "")
                    )
                    same = got == replies[f"{order}_read"]
                    counts[judge]["same" if same else "missing" if got is None else "differs"] += 1
                    picks.append(got)
                both[pair["subset"], judge] += picks == [pair["truth"]] * 2
    print("LLMBar, against the authors' own reading:")
    for judge, count in counts.items():
        print(f"  {judge}:", ", ".join(f"{k} {count[k]}" for k in ("same", "differs", "missing")))
    print("LLMBar correct_both, read / published:")
    reproduced = True
    for subset, judges in json.loads((data / "pairs/llmbar.published.json").read_bytes()).items():
        for judge, published in judges.items():
            if judge.startswith("GPT-4/"):
                print(f"  {subset} {judge}: {both[subset, judge]} / {published['correct_both']}")
                reproduced &= both[subset, judge] == published["correct_both"]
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
    default = Path(__file__).resolve().parents[3] / "shared/data"
    data = Path(sys.argv[1]) if len(sys.argv) > 1 else default
    faults, real = (
        [json.loads(line) for line in (data / name).read_bytes().splitlines()]
        for name in ("reply_faults.jsonl", "replies.jsonl")
    )
    exact, wrong = tally("faults", faults, "expect")
    met = [exact >= 0.9, wrong == 0]
    exact, wrong = tally("numeric", [r for r in real if r["kind"] == "score"], "value")
    met += [exact >= 0.85, wrong <= 0.01]
    tally("choices", [r for r in real if r["kind"] == "choice"], "value")
    met += [llmbar(data), linear()]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
