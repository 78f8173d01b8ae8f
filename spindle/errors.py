"""What Spindle raises. Every message is written for the user and says what to do next."""


class SpindleError(Exception):
    """The base of every error that Spindle raises on purpose."""


class NotFound(SpindleError, LookupError):
    """No memory or source goes by this id or name in this scope."""


class InvalidInput(SpindleError, ValueError):
    """An argument or a setting is wrong. The command exits with 2."""


class Unreadable(SpindleError):
    """One file cannot be read. The message is the cause alone; the report adds the file's name.

    It may reach Prefect's database, so it never quotes the file's text.
    """


class SpindleWarning(UserWarning):
    """The call gave a result, but by a weaker route than usual."""
