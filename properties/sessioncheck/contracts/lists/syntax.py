"""What the scripts for both SDKs share."""

from sessioncheck.adapters.lists import is_refusable
from sessioncheck.script import Syntax, literal
from sessioncheck.steps import Op

_SCRIBBLE = '''

def scribble(value):
    """Change every dictionary in it, as a careless caller would."""
    for inner in list(value.values() if isinstance(value, dict) else value or ()):
        if isinstance(inner, (dict, list)):
            scribble(inner)
    if isinstance(value, dict):
        value["scribbled"] = True'''


class ListSyntax(Syntax):
    #: The field that holds a batch, and a numbered value as an expression over `n`.
    field: str
    numbered: str

    def helpers(self, body: str) -> list[str]:
        return [_SCRIBBLE] * ("scribble(" in body)

    def may_raise(self, op: Op) -> bool:
        return is_refusable(op)

    def preparation(self, op: Op, store: str) -> list[str]:
        gives = op.get("scribble") and self.field in op
        return [f"given = {literal(op[self.field])}"] if gives else []

    def aftermath(self, op: Op, result: str) -> list[str]:
        if not op.get("scribble") or "count" in op:
            return []
        if self.field in op:
            return [
                f"assert given == {literal(op[self.field])}, given",
                "scribble(given)",
                "given.clear()",
            ]
        return [f"scribble({result})", f"isinstance({result}, list) and {result}.clear()"]

    def writing(self, op: Op, call: str) -> str:
        """`call` has braces where the batch goes."""
        before, after = call.rsplit("{}", 1)
        if self.field in op:
            return (
                f"await {before}{'given' if op.get('scribble') else literal(op[self.field])}{after}"
            )
        first = op.get("first", 0)
        end, each = first + op["count"], op.get("each", op["count"])
        if each >= op["count"]:
            return f"await {before}[{self.numbered} for n in range({first}, {end})]{after}"
        batch = f"[{self.numbered} for n in range(i, min(i + {each}, {end}))]"
        return f"[await {before}{batch}{after} for i in range({first}, {end}, {each})][-1]"
