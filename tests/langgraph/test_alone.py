"""Findings on LangGraph's own savers, shown with real graphs and without the checker."""

import enum
import math
from typing import Any, TypedDict

import psycopg
import pytest
from langgraph.graph import START, StateGraph

from sessioncheck.targets.loading import load, served
from tests.langgraph import official

CONFIG = {"configurable": {"thread_id": "t"}}


class Role(enum.StrEnum):
    ADMIN = "admin"


class State(TypedDict):
    value: Any


def stored(saver, value, config=CONFIG):
    graph = StateGraph(State).add_node("set", lambda state: {"value": value})
    app = graph.add_edge(START, "set").compile(checkpointer=saver)
    app.invoke({"value": None}, config)
    return app.get_state(config).values["value"]


def test_the_postgres_saver_alters_scalars_that_the_one_in_memory_keeps(tmp_path):
    for value in (Role.ADMIN, 1.5e18, math.inf):
        assert repr(stored(official.memory(tmp_path), value)) == repr(value)
    target = load("tests.langgraph.official:postgres")
    with (
        served(target, "postgres") as target,
        official.postgres(tmp_path, target.server.url) as saver,
    ):
        assert type(stored(saver, Role.ADMIN)) is str
        assert type(stored(saver, 1.5e18)) is int
        with pytest.raises(psycopg.errors.InvalidTextRepresentation):
            stored(saver, math.inf)


def test_the_sqlite_saver_finds_nothing_by_a_key_with_a_dot(tmp_path):
    wanted = {"app.version": "2"}
    with official.sqlite(tmp_path) as on_disk:
        for saver, matches in ((official.memory(tmp_path), 3), (on_disk, 0)):
            stored(saver, 1, CONFIG | {"metadata": wanted})
            assert saver.get_tuple(CONFIG).metadata["app.version"] == "2"
            assert len(list(saver.list(CONFIG, filter=wanted))) == matches
