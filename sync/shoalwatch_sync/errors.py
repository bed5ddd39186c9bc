"""The error that the command line shows as one line, without a traceback."""


class InputError(Exception):
    """Something that the user gave is wrong. The message says what, where, and what to do."""
