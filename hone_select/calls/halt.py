"""Lets any thread stop a run."""

import threading
from collections.abc import Callable

from hone_select import interrupts


class Halted(BaseException):
    """Unwinds the threads of a run that was interrupted or cancelled."""


class Halt:
    def __init__(self) -> None:
        self._event = threading.Event()
        self.is_set = self._event.is_set
        self.when_set: set[Callable[[], None]] = set()

    def set(self) -> None:
        self._event.set()
        for stop in list(self.when_set):
            stop()

    def sleep(self, seconds: float) -> None:
        if interrupts.wait_until(self._event.wait, seconds):
            raise Halted
