"""The exceptions, but for each refusal's own, which are generated."""

__all__ = ["Busy", "Closed", "Error", "Forked", "Refusal", "Unavailable"]


class Error(Exception):
    """The base of this library's exceptions."""


class Refusal(Error):
    """The command was refused, and changed nothing; only after Incomplete may some shards have the change."""

    @property
    def word(self) -> str:
        """Such as NOT_FOUND."""
        return str(self).partition(" ")[0]


class Unavailable(Error, OSError):
    """No reply came, or an attached read would be stale. A write may or may not have happened. `errno` says why."""


class Closed(Error):
    """The client or the session has been closed."""


class Forked(Error):
    """The client belongs to the process from which this one was forked."""


class Busy(Error):
    """Another thread is in a call of this session."""
