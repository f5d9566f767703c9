"""The error that building a tool raises on purpose."""


class SetupError(ValueError):
    """A file, a setting or a key is wrong or missing. The message is one line naming the cause."""
