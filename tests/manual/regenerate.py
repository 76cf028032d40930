"""Writes docs/properties.md from the properties in force: python -m tests.manual.regenerate"""

from pathlib import Path

from sessioncheck import contracts
from sessioncheck.core.properties import DEPLOYED, GENERAL, UPGRADED

PAGE = Path(__file__).parents[2] / "docs" / "properties.md"
INTRODUCTION = """\
# Properties

`sessioncheck properties --contract NAME` prints these. This page is generated from them by
`python -m tests.manual.regenerate`.

| Level | Means | By default |
|---|---|---|
| `must` | A written promise, or acknowledged data lost, doubled, reordered or altered | fails |
| `should` | A written recommendation | warns |
| `implied` | What callers commonly assume | warns |

`--level` names the weakest level that fails the run. What a contract leaves free is never asserted.
"""


def table(title, properties):
    rows = (f"| `{p.name}` | {p.level} | {p.sentence} | {p.source} |\n" for p in properties)
    header = "| Property | Level | Says | Source |\n|---|---|---|---|\n"
    return f"\n## {title}\n\n{header}{''.join(rows)}"


def table_of(name):
    listed = contracts.model_named(name).properties
    if name == "fsstore":
        inherited = contracts.find("segments").properties
        return table(
            "`fsstore`, beside those of `segments`", [p for p in listed if p not in inherited]
        )
    return table(f"`{name}`", listed)


def page():
    tables = map(table_of, (*contracts.NAMES, "history"))
    return (
        INTRODUCTION + table("Every contract", (*GENERAL, *DEPLOYED, *UPGRADED)) + "".join(tables)
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
