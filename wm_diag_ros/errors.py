"""The one exception that users are meant to see."""


class InputError(Exception):
    """Something that the user can mend. The text names the cause and the remedy."""
