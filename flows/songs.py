"""Choose a recording. Candidates are files, and rendering stops at the first that is good enough.

    hone-select run flows/songs.py:songs --task "night trains"

Optional task fields: `mood`, `lyrics`.
"""

from pathlib import Path

from flows.craft import sound
from flows.craft.briefs import Brief, with_lyrics
from flows.craft.melody import synthesise
from hone_select import Candidate, Selector, Stage, Variation, Verdict, generator, scorer


@generator(version="1")
def synthesiser(task: Brief, variation: Variation) -> Path:
    path = variation.workdir / "song.wav"
    return synthesise(task["lyrics"], task["mood"], path, seed=variation.seed, **variation.params)


# A gate, not a scorer: no amount of loudness makes up for distortion.
def no_clipping(candidate: Candidate) -> Verdict:
    share = sound.clipping(candidate.data)
    return Verdict(share < 0.001, reason=f"{share:.1%} of samples are at full scale")


@scorer(version="1", scale=(sound.SILENT_DBFS, 0))
def loudness(candidate: Candidate) -> float:
    return sound.loudness_dbfs(candidate.data)


@scorer(version="1", scale=(1, 0))  # reversed: less is better
def silence(candidate: Candidate) -> float:
    return sound.silence(candidate.data)


songs = Selector(
    "songs",
    before=[with_lyrics],
    generate=synthesiser,
    n=12,
    vary={"gain": [1.6, 0.2, 0.9], "rests": [0.5, 0.1]},
    gates=[no_clipping],
    stages=[Stage([loudness, silence])],
    policy="first_above",
    threshold=0.85,
)
