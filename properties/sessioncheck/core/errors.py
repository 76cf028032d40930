"""The errors that users are meant to see, and text that is safe to show them."""

import os
import re
import sys
import traceback
from collections.abc import Sequence

_MAX_MESSAGE = 1000
_MAX_CAUSES = 4
_NOT_THE_STORE = {"sessioncheck", *sys.stdlib_module_names}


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
    if len(text) > _MAX_MESSAGE:  # a database's message may end in the cause, after the query
        text = f"{text[: _MAX_MESSAGE // 2]} ... {text[-_MAX_MESSAGE // 2 :]}"
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


def explain(error: BaseException) -> str:
    """As `describe`, with the place in the store at which it was raised, and with its causes."""
    chain = [error]
    while len(chain) < _MAX_CAUSES and (cause := _cause_of(chain[-1])) and cause not in chain:
        chain.append(cause)
    causes = dict.fromkeys(describe(each) for each in chain)
    first, *others = causes
    return "; caused by ".join([first + _place(error), *others])


def _cause_of(error: BaseException) -> BaseException | None:
    if isinstance(error, BaseExceptionGroup):
        return error.exceptions[0]
    return error.__cause__ or (None if error.__suppress_context__ else error.__context__)


def _place(error: BaseException) -> str:
    """The innermost frame in the file where the store's own code starts."""
    frames = [
        (frame.f_code, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if str(frame.f_globals.get("__name__")).partition(".")[0] not in _NOT_THE_STORE
    ]
    if not frames:
        return ""
    code, line = [(c, n) for c, n in frames if c.co_filename == frames[0][0].co_filename][-1]
    return f" (at {os.path.basename(code.co_filename)}:{line}, in {code.co_name})"


def without_passwords(text: str) -> str:
    text = re.sub(r"(?i)\b(password=)[^&\s'\"]+", r"\1***", text)
    return re.sub(r"(?<=\w):(/+)[^@\s/]*:[^\s]*@", r":\1", text)


def harmless(text: str) -> str:
    """With control, invisible and direction-changing characters spelled as escapes."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
