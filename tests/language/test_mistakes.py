"""A mistake in a declaration is refused, with what to write instead."""

import pytest
from hypothesis import strategies as st

from sessioncheck import contracts, spec
from sessioncheck.core.errors import CannotCheck
from sessioncheck.spec import Binding, Contract, Id, Int, Method, Optional, Property, Text, bind
from sessioncheck.targets.loading import load
from tests.correct.openai import MemorySession
from tests.language.notebooks import Both

ADD, GET = Method("add", "page", "text"), Method("get", "page")


def new(**options):
    return Contract("notes", **{"key": {"page": Id()}, "initial": ()} | options)


def add(notes, text):
    yield None, (*notes, text)


def get(notes):
    yield list(notes)


def returns(notes, text):
    return None, (*notes, text)


def misspelt(notes, txt):
    yield None, notes


def twice():
    contract = new()
    contract.read(GET)(get)
    contract.read(GET)(get)


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [
        (lambda: new(key={"page": Text()}), 'write key={"page": Id()}'),
        (lambda: new(key=["page"]), "`key` is a dict"),
        (lambda: new(initial=bytearray()), "make it of tuples"),
        (lambda: new(promises=["crash"]), "power-cut"),
        (lambda: new(properties=["kept"]), 'write Property("a-name"'),
        (lambda: new(properties=[Property("a/b", "A.")]), 'write it like "a-name"'),
        (lambda: new(properties=[Property("a", "A."), Property("a", "B.")]), "rename one"),
        (lambda: new(binding=Binding(factory_takes=["pages"])), "did you mean 'page'?"),
        (lambda: new().write("add"), 'Method("add", "argument", ...)'),
        (lambda: new().write(ADD, text=str), "write Text()"),
        (lambda: new().write(ADD, text=Text), "with the brackets"),
        (lambda: new().write(ADD, text=[Text()]), "write ListOf"),
        (lambda: new().write(ADD, text=st.text()), "write From(strategy"),
        (lambda: new().write(ADD, check=Property("a", "A.")), "goes in `checks=`"),
        (lambda: new().write(ADD, after=Int()), "write after_="),
        (lambda: new().write(ADD, overlaps="nevr"), "did you mean 'never'?"),
        (lambda: new().write(ADD, key=["pages"]), "'pages' is none"),
        (lambda: new().write(ADD, text=Text(), overlap="free")(add), "the option `overlaps`"),
        (lambda: new().write(ADD, text=Text(), handle=Int())(add), "traces use the name 'handle'"),
        (lambda: new().write(ADD, text=Text(), cost=Int())(add), "traces use the name 'cost'"),
        (lambda: new().write(ADD, text=Text(), tasks=Int())(add), "traces use the name 'tasks'"),
        (lambda: new().write(ADD, text=Text())(returns), "`yield answer, next_state`"),
        (lambda: new().write(ADD, text=Text())(misspelt), "did you mean 'text'?"),
        (lambda: new().write(ADD, text=Optional(Text()))(add), "write text=None"),
        (lambda: new().write(Method("add", "page", "txt"), text=Text())(add), "mean 'text'?"),
        (lambda: new().write(Method("add", "text"), text=Text())(add), 'factory_takes=["page"]'),
        (lambda: Method("get", limit=10), 'Param("name", value)'),
        (twice, "rename this one"),
        (lambda: bind("histroy"), "did you mean 'history'?"),
        (lambda: bind("history", append=ADD), "choose from create, add, add_many, get"),
        (lambda: bind("history", add=Method("add", "message")), "at least one read"),
        (lambda: bind("history", add=ADD, get=GET), "choose from session, message"),
        (
            lambda: bind("history", add=Method("add", "session"), get=Method("get", "session")),
            'Method("...", "session", "message")',
        ),
    ],
)
def test_it_is_refused_where_it_is_made(mistake, advice):
    with pytest.raises((TypeError, ValueError)) as refusal:
        mistake()
    assert advice in str(refusal.value)


def no_state(notes, text):
    yield (*notes, text)


def in_place(notes, text):
    notes.append(text)
    yield None, notes


def silent(notes, text):
    yield from ()


def not_json(notes, text):
    yield (1, 2), notes


def careless(notes, text):
    yield notes[0], notes


def unlisted(notes, text):
    yield Property("weak", "A.", level="should").broken_by(None), notes


@pytest.mark.parametrize(
    ("model", "advice"),
    [
        (no_state, "a write has `yield answer, next_state`"),
        (in_place, "changes its state"),
        (silent, "yields nothing"),
        (not_json, "is not JSON"),
        (careless, r"test_mistakes.py:\d+: the model careless raises IndexError"),
        (unlisted, "add weak to the contract's `properties`"),
    ],
)
def test_a_wrong_model_is_refused_before_the_store_is_opened(model, advice):
    contract = new(initial=[])
    contract.write(ADD, text=Text())(model)
    contract.read(GET)(get)
    with pytest.raises(CannotCheck, match=advice):
        contracts.examine(contracts.find(contract), load(lambda directory: 1 / 0), 5)


@pytest.mark.parametrize(
    ("named", "advice"),
    [
        (new(), "has no write: declare one with"),
        (spec.extend("openai", name="claude"), "give yours another name"),
        ("tests.language.notebooks:notbook", "did you mean 'notebook'"),
        ("missing.py:contract", "no such file"),
        ("opnai", "or give file.py:NAME"),
    ],
)
def test_a_contract_that_cannot_be_used_is_refused(named, advice):
    with pytest.raises(CannotCheck, match=advice):
        contracts.find(named)


def test_with_no_contract_named_the_one_that_fits_is_used():
    assert contracts.examine_as_whichever(load(MemorySession), 5).contract.name == "openai"
    with pytest.raises(CannotCheck, match=r"see sessioncheck\.spec\.bind"):
        contracts.examine_as_whichever(load(Both), 5)


def test_the_manual_describes_every_public_name(pytestconfig):
    page = (pytestconfig.rootpath / "docs" / "your-contract.md").read_text("utf-8")
    assert [name for name in spec.__all__ if name not in page] == []
