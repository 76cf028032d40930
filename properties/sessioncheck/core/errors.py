"""The errors that users are meant to see, and text that is safe to show them."""

import json
import os
import re
import sys
import traceback
from collections.abc import Iterable, Sequence
from typing import Any
from urllib.parse import quote, quote_plus

_MAX_MESSAGE = 1000
_MAX_CAUSES = 4
_NOT_THE_STORE = {"sessioncheck", *sys.stdlib_module_names}
#: A shorter one is too likely to be part of other text, and masking that would give it away.
_MIN_SECRET = 4
_KEY = r"(?:password|passwd|pwd)"
_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
#: In a query, in a dict, and in a DSN or a command line.
_NAMED_PASSWORD = re.compile(
    rf"""(?i)([?&]\w*{_KEY}=)[^&\s]*[^&\s'"]"""
    rf"""|({_KEY}['"]: ?)(?:{_QUOTED})"""
    rf"""|({_KEY} ?= ?|--password +)(?:{_QUOTED}|(?:\\.|[^\s\\])*[^\s'"])"""
)
_USER_AND_PASSWORD = re.compile(r"(?<=\w):(/+)[^\s/:]*:[^\s]*@")

#: Every spelling of the passwords that this process knows of, longest first.
_secrets: list[str] = []


class CannotCheck(Exception):
    """Bad usage, a bad file, or a target that will not open. The message is one line."""

    def __init__(self, message: str = "") -> None:
        super().__init__(without_passwords(message))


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
    text = " ".join(masked(str(error)).split())  # before any of it is cut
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


def keep_secret(secrets: Iterable[str]) -> None:
    """From now on they are masked, also where a message has quoted or encoded them."""
    spellings = set(_secrets)
    for secret in secrets:
        if len(secret) >= _MIN_SECRET:
            data = secret.encode(errors="surrogateescape")
            spellings |= {secret, quote(data, safe=""), quote_plus(data), quote(data, safe=" +")}
            spellings |= {repr(secret)[1:-1], repr(data)[2:-1], json.dumps(secret)[1:-1]}
            spellings.add(re.sub(r"['\\]", r"\\\g<0>", secret))
    _secrets[:] = sorted(spellings, key=len, reverse=True)


def masked(text: str) -> str:
    """Without the secrets that are known."""
    for secret in _secrets:
        text = text.replace(secret, "***")
    return text


def masked_throughout(value: Any) -> Any:
    """The same for JSON data, in which a store may have answered with its URL."""
    if not _secrets:
        return value
    if isinstance(value, dict):
        return {masked_throughout(key): masked_throughout(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(masked_throughout, value))
    return masked(value) if isinstance(value, str) else value


def without_passwords(text: str) -> str:
    """Without the secrets that are known, and whatever else stands where a password does."""
    text = _NAMED_PASSWORD.sub(r"\1\2\3***", masked(text))
    return _USER_AND_PASSWORD.sub(r":\1", text)


def harmless(text: str) -> str:
    """With control, invisible and direction-changing characters spelled as escapes."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
