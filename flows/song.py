"""From a topic to a song with its artwork: five selections, each a subflow of this one.

python -m flows.song "night trains" --folder out
"""

import argparse
from pathlib import Path
from typing import Any

from prefect import flow

from flows.ideas import ideas
from flows.keyframes import keyframes
from flows.lyrics import lyrics
from flows.songs import songs
from flows.styles import styles
from hone_select import Selector, load
from hone_select.orchestration.server import prefect_server


@flow
def song(topic: str = "night trains", seed: int = 0, folder: str | None = None) -> dict[str, Any]:
    """Return the winners, and each selection's run id under "runs". Raises if one has no winner.

    Given a folder, the winning WAV and PNG files are also copied there.
    """
    runs: dict[str, str] = {}

    def select(selector: Selector, **fields: Any) -> Any:
        result = selector.run({"topic": topic, **fields}, seed=seed)
        runs[selector.name] = result.run_id
        return result.raise_if_no_winner()

    idea = select(ideas).data
    verse = select(lyrics, mood=idea["mood"], hook=idea["hook"]).data
    recording = select(songs, mood=idea["mood"], lyrics=verse)
    palette = select(styles, mood=idea["mood"]).data
    keyframe = select(keyframes, palette=palette)

    if folder is not None:
        recording.save(Path(folder))
        keyframe.save(Path(folder))
    return {
        **idea,
        "lyrics": verse,
        "recording": str(recording.data),
        "palette": palette,
        "keyframe": str(keyframe.data),
        "runs": runs,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("topic", nargs="?", default="night trains")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--folder", help="where to copy the winning WAV and PNG files")
    arguments = parser.parse_args()
    with prefect_server():
        made = song(**vars(arguments))
    print(f"\n{made['title']}\n\n{made['lyrics']}\n\n{made['recording']}\n{made['keyframe']}\n")
    print(load(made["runs"]["lyrics"]).explain())
