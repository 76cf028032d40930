"""The words by which a text is followed through an agent, and the user texts that hold them.

The user's text 7 holds `ask7zq`, its answer `ans7zq`, and its second call `arg7n2zq`. Letters and
digits pass through templates and escapes unchanged, and no token is a part of another.
"""

import re
from collections.abc import Sequence

Rounds = Sequence[Sequence[str]]

_TOKEN = re.compile(r"(?:ask\d+|ans\d+|arg\d+n\d+)zq", re.IGNORECASE)
_NAME = r"[\w.:/-]+"
_ORDER = re.compile(
    rf"(ask\d+zq): please (?:call ({_NAME}(?:(?: and |, then ){_NAME})*), and )?answer\.",
    re.IGNORECASE,
)
_PADDING = " Here is some more background, which changes nothing."


def token(n: int) -> str:
    """The token of the user's text number `n`."""
    if n < 0:
        raise ValueError(f"a token's number cannot be negative: {n}")
    return f"ask{n}zq"


def number_of(token: str) -> int:
    """The number of the user's text that a token of any kind belongs to."""
    if not _TOKEN.fullmatch(token):
        raise ValueError(f"{token!r} is no token")
    return int(token[3:-2].lower().partition("n")[0])


def user_token(derived: str) -> str:
    """The token of the user's text that a token of any kind belongs to."""
    return token(number_of(derived))


def answer_token(token: str) -> str:
    return f"ans{number_of(token)}zq"


def call_token(token: str, place: int) -> str:
    """The token in the arguments of a text's call. Places count from 1, through all rounds."""
    return f"arg{number_of(token)}n{place}zq"


def tokens_in(text: str) -> list[str]:
    """The tokens of every kind, in order, each as often as it is there."""
    return [found.lower() for found in _TOKEN.findall(text)]


def user_text(token: str, calls: Rounds = (), length: int = 0) -> str:
    """A text that has the model make these rounds of calls, padded to `length` characters.

    >>> user_text(token(7), [["look", "pay"], ["pay"]])
    'Request ask7zq: please call look and pay, then pay, and answer.'
    """
    if token != user_token(token):
        raise ValueError(f"{token!r} is not the token of a user's text")
    for names in calls:
        if isinstance(names, str) or not all(re.fullmatch(_NAME, name) for name in names):
            raise ValueError(f"a round is a list of the names of tools, not {names!r}")
    rounds = ", then ".join(" and ".join(names) for names in calls if names)
    work = f"call {rounds}, and " if rounds else ""
    text = f"Request {token}: please {work}answer."
    missing = max(0, length - len(text))
    padding = (_PADDING * (missing // len(_PADDING) + 1))[:missing]
    # Many agents strip a text, and it should be the same afterwards.
    return text + re.sub(r" $", ".", padding)


def orders_in(text: str) -> dict[str, Rounds]:
    """The rounds of each user text that stands in `text` in full, by its token."""
    return {
        found.lower(): [names.split(" and ") for names in rounds.split(", then ") if names]
        for found, rounds in _ORDER.findall(text)
    }
