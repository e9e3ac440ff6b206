"""The errors that are the user's to fix."""


class InputError(Exception):
    """A file, packet or setting cannot be used. The message is one line that says why."""


def one_line(error: BaseException) -> str:
    """A library's error, fit to quote inside one of ours."""
    text = " ".join(str(error).split())
    return text[:200] or type(error).__name__
