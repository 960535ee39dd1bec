"""The exceptions. Each stands for an exit status of the command line."""


class Error(Exception):
    """Any failure of Edgewise."""


class UsageError(Error, ValueError):
    """An argument or an option is wrong."""


class InputError(Error, ValueError):
    """A model, an engine, a file or an array is bad or unsupported."""


class InternalError(Error, RuntimeError):
    """A bug in Edgewise."""
