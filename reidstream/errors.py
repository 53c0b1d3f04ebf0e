"""The one exception that users see without a traceback."""


class InputError(Exception):
    """Bad usage or input. The message names the cause, and the command exits 2."""
