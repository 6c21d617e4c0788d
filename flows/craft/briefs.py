"""Fill in a task's missing fields, so that each selection can run alone from just a topic."""

from typing import Any

from flows.craft.ideas import mood_of, subject
from flows.craft.moods import MOODS
from flows.craft.palettes import rgb, wheel_palette
from flows.craft.pronounce import words
from flows.craft.verses import template_verse

Brief = dict[str, Any]


def with_topic(task: str | Brief) -> Brief:
    """A bare string is the topic. Null and empty fields, as from a CSV row, count as missing."""
    fields = task if isinstance(task, dict) else {"topic": task}
    topic = fields.get("topic")
    if not isinstance(topic, str) or not topic.strip():
        raise ValueError(f'topic is {topic!r}; give some text, as in {{"topic": "night trains"}}')
    return {name: value for name, value in fields.items() if value not in (None, "")}


def with_mood(task: str | Brief) -> Brief:
    brief = with_topic(task)
    mood = brief.setdefault("mood", mood_of(brief["topic"]) or "wistful")
    if not isinstance(mood, str) or mood not in MOODS:
        raise ValueError(f"mood is {mood!r}; choose one of {', '.join(MOODS)}")
    return brief


def with_hook(task: str | Brief) -> Brief:
    brief = with_mood(task)
    hook = brief.setdefault("hook", f"I dream of {subject(brief['topic'])} every night")
    if not isinstance(hook, str) or not words(hook):
        raise ValueError(f"hook is {hook!r}; give a line to sing, or leave it out")
    return brief


def with_lyrics(task: str | Brief) -> Brief:
    brief = with_hook(task)
    default = template_verse(brief["hook"], brief["mood"], seed=0, looseness=0)
    lyrics = brief.setdefault("lyrics", default)
    if not isinstance(lyrics, str):
        raise ValueError(f"lyrics is {lyrics!r}; give one string, or leave it out")
    return brief


def with_palette(task: str | Brief) -> Brief:
    brief = with_mood(task)
    palette = brief.setdefault("palette", wheel_palette(brief["mood"], seed=0))
    if not isinstance(palette, list) or len({rgb(str(colour)) for colour in palette}) < 2:
        raise ValueError(f'palette is {palette!r}; give a list of two or more "#rrggbb" colours')
    return brief
