"""The exit codes."""

from react_graph.errors import ConfigError

DONE = 0
FAILED = 1
USAGE = 2
PAUSED = 3
INTERRUPTED = 130


class UsageError(ConfigError):
    """A flag or a setting is wrong."""
