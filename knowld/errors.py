"""Failures that a user can act on. Each message is one line: the cause, then the remedy."""


class KnowlError(Exception):
    """Shown to the caller as it is, and never logged, since it may quote their text."""


class Refused(KnowlError):
    """The request is wrong, and nothing was written."""


class NotFound(KnowlError):
    """No atom, project or store answers to that name."""


class Unusable(KnowlError):
    """A file is damaged, foreign or unreadable. The message names it."""


class Damaged(Unusable):
    """A store or a snapshot is not as it was written."""
