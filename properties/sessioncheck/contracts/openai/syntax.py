"""The contract's operations as calls on a `Session`."""

from sessioncheck.contracts.lists.syntax import ListSyntax
from sessioncheck.script import literal
from sessioncheck.steps import Op


class OpenAISyntax(ListSyntax):
    field = "items"
    numbered = "{'role': 'user', 'content': f'message {n}'}"

    def arguments(self, op: Op) -> tuple[str, ...]:
        return (literal(op["session"]),)

    def needs_its_own_object(self, op: Op) -> bool:
        return "branch" in op

    def preparation(self, op: Op, store: str) -> list[str]:
        lines = super().preparation(op, store)
        if op.get("branch", "main") != "main" and op["op"] != "delete_branch":
            lines.append(f"await {store}.switch_to_branch({op['branch']!a})")
        if op["op"] == "create_branch":
            lines.append(f"await {store}.create_branch_from_turn({op['turn']}, {op['name']!a})")
        return lines

    def expression(self, op: Op, store: str) -> str:
        match op["op"]:
            case "add_items" | "create_branch":
                return self.writing(op, store + ".add_items({})")
            case "delete_branch":
                return f"await {store}.delete_branch({op['branch']!a})"
            case "list_branches":
                listed = f"for b in await {store}.list_branches() if b['message_count']"
                return f"{{b['branch_id']: b['message_count'] {listed}}}"
        limit = f"limit={op['limit']}" if "limit" in op else ""
        return f"await {store}.{op['op']}({limit})"
