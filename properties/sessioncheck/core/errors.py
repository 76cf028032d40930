"""The errors that users are meant to see, and text that is safe to show them."""

import re
from collections.abc import Sequence


class CannotCheck(Exception):
    """Bad usage, a bad file, or a target that will not open. The message is one line."""


class WrongInterface(CannotCheck):
    """The target does not fit the contract. It has these `methods`, or names that `contract`."""

    def __init__(self, message: str, methods: Sequence[str] = (), contract: str = "") -> None:
        super().__init__(message)
        self.methods = methods
        self.contract = contract


class DriverError(Exception):
    """The program behind an `exec:` target ended, or broke the protocol."""


def describe(error: BaseException) -> str:
    """An exception as one line."""
    text = " ".join(str(error).split())
    return f"{type(error).__name__}: {text[:700]}" if text else type(error).__name__


def without_passwords(text: str) -> str:
    return re.sub(r"(?<=\w):(/+)[^@\s/]*:[^\s]*@", r":\1", text)


def harmless(text: str) -> str:
    """With control, invisible and direction-changing characters spelled as escapes."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
