"""The failures that a user can act on. Each message is one sentence, and each kind has its own exit code."""


class RevsumError(Exception):
    exit_code = 1


class ConfigError(RevsumError):
    """A flag or a setting is wrong, or the machine lacks something that the job needs."""

    exit_code = 2


class InputError(RevsumError):
    """A file cannot be read as what it was given for."""

    exit_code = 3


class StorageError(RevsumError):
    """A disk or a bucket is missing, unreachable or forbidden."""

    exit_code = 4


class ModelError(RevsumError):
    """A model cannot be loaded, or fails on too many products."""

    exit_code = 5


class CollapseError(RevsumError):
    """The input is so much worse than expected that publishing it would harm readers."""

    exit_code = 6


class RaceError(RevsumError):
    """Another run holds the output, or published to it first."""

    exit_code = 7
