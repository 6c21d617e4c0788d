import collections
import dataclasses
import datetime
import decimal
import enum
import math
import uuid

import numpy as np
import pytest
from pydantic import BaseModel, Field, RootModel, field_validator

from hone_select import load
from hone_select.model.values import decode
from tests.scripted import select


class Mood(enum.Enum):
    SAD = "sad"


class Verse(BaseModel):
    text: str = Field(alias="Text")
    mood: Mood = Mood.SAD

    @field_validator("text")
    @classmethod
    def shout(cls, text):
        return text + "!"


@dataclasses.dataclass(frozen=True)
class Song:
    verses: tuple[Verse, ...]


def nested(depth):
    return {1: nested(depth - 1)} if depth else "deep"


@pytest.mark.parametrize(
    "data",
    [
        "", 0, False, 2**80, math.inf, b"\x00\xff", (1, [2]), {1: "a", (2, 3): "b"}, {"x", "y"},
        {"$type": "bytes", "value": "not really"}, {"__class__": "os.system"}, nested(49),
        Verse(Text="la"), Song((Verse(Text="la"),)), RootModel[list[int]]([1]), Mood.SAD,
        collections.namedtuple("Point", "x y")(1, 2), datetime.datetime(2027, 1, 2, 3, 4),
        datetime.date(2027, 1, 2), decimal.Decimal("0.10"), uuid.UUID(int=7),
    ],
    ids=lambda data: type(data).__name__,
)  # fmt: skip
def test_data_comes_back_from_the_store_as_the_type_that_went_in(data):
    stored = load(select([data], task=data).run_id)
    assert (stored.winner.data, type(stored.winner.data), stored.task) == (data, type(data), data)
    assert stored.explain().startswith("candidate 1 of 1 won")


def test_numpy_scalars_become_plain_values():
    data = select([{"n": np.int64(3), "x": np.float64(0.5), "s": np.str_("a")}]).winner.data
    assert [(type(value), value) for value in data.values()] == [(int, 3), (float, 0.5), (str, "a")]


def test_a_class_that_is_not_loaded_comes_back_as_its_fields_and_nothing_else_is_built():
    assert decode({"$type": "absent.module:Verse", "value": {"text": "la"}}) == {"text": "la"}
    assert decode({"$type": "subprocess:Popen", "value": {"args": "true"}}) == {"args": "true"}
