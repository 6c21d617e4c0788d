"""Every exception that hone-select raises on purpose."""


class HoneSelectError(Exception):
    """The base of all of them."""


class ConfigError(HoneSelectError, ValueError):
    """A setting is wrong. Raised before anything is spent."""


class InputError(HoneSelectError, ValueError):
    """A task, a candidate or an input file cannot be used."""


class StoreError(HoneSelectError):
    """The store cannot be opened, read or written."""


class UnknownRunError(StoreError, LookupError):
    """No single run or candidate in the store goes by that name."""


class NoWinnerError(HoneSelectError):
    """A winner was demanded of a selection that has none."""


class ServiceError(HoneSelectError):
    """A service refused in a way that no other call can get past, such as a wrong key.

    Raised by a component, it stops the run. The run stays in the store and can be resumed.
    """


class TransientError(HoneSelectError):
    """Raised by a component for a fault that may pass: the call is retried."""

    def __init__(self, message: str, *, retry_after_seconds: float | None = None) -> None:
        super().__init__(message)
        self.retry_after_seconds = retry_after_seconds
