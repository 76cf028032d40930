"""The arguments that the model makes from a schema."""

import datetime
import enum
import json
import uuid
from typing import Annotated, Literal

import jsonschema
import pytest
from pydantic import AnyUrl, BaseModel, Field, create_model

from sessioncheck.provider import tokens_in
from sessioncheck.provider.schemas import instance_of


class Colour(enum.Enum):
    RED = "red"
    BLUE = "blue"


class Tree(BaseModel):
    name: str
    parent: "Tree | None"
    children: list["Tree"]


class Card(BaseModel):
    kind: Literal["card"]
    last: int


class Bank(BaseModel):
    kind: Literal["bank"]
    account: str


WITH_A_TOKEN = [
    str,
    int | str | None,
    list[str],
    dict[str, str],
    tuple[int, str],
    Tree,
    AnyUrl,
    Annotated[Card | Bank, Field(discriminator="kind")],
    Annotated[set[str], Field(min_length=3)],
    Annotated[str, Field(min_length=30)],
]
WITHOUT = [
    int,
    float,
    Colour,
    datetime.date,
    datetime.datetime,
    datetime.time,
    datetime.timedelta,
    uuid.UUID,
    Annotated[int, Field(gt=1000)],
    Annotated[int, Field(lt=0)],
    Annotated[int, Field(ge=1, le=10)],
    Annotated[int, Field(multiple_of=25)],
    Annotated[float, Field(gt=0, lt=1)],
    Annotated[str, Field(max_length=3)],
    Annotated[str, Field(pattern=r"^(ORD|INV)-[A-Z]{2}\d{4,6}(?:\.\d+)?$")],
]


@pytest.mark.parametrize("kind", WITH_A_TOKEN + WITHOUT, ids=str)
@pytest.mark.parametrize("default", [..., None], ids=["required", "optional"])
def test_arguments_are_valid_and_differ_from_call_to_call(kind, default):
    form = create_model("Arguments", value=(kind, default))
    schema = form.model_json_schema()
    first, second = instance_of(schema, "arg1n1zq", 101), instance_of(schema, "arg1n2zq", 102)
    for value in (first, second):
        jsonschema.validate(value, schema)
        form.model_validate_json(json.dumps(value))
    assert first != second
    assert bool(tokens_in(str(first))) == (kind in WITH_A_TOKEN)


def test_defaults_are_left_alone():
    form = create_model("Arguments", order=(str, ...), note=(str, ""), dry_run=(bool, False))
    assert instance_of(form.model_json_schema(), "arg1n1zq", 101) == {"order": "arg1n1zq"}


def test_geminis_spelling():
    schema = {"type": "ARRAY", "minItems": "2", "items": {"type": "INTEGER", "enum": ["4", "8"]}}
    assert instance_of(schema, "arg1n1zq", 101) == [8, 4]


@pytest.mark.parametrize("schema", [{"$ref": "#"}, {"type": "object", "required": True}])
def test_a_schema_that_nothing_fits_gets_no_arguments(schema):
    assert instance_of(schema, "arg1n1zq", 101) == {}
