"""A scripted model on loopback, which the providers' real clients talk to.

    with ScriptedModel(["pay"]) as model:
        agent = open_agent(model.url)
        agent.send(user_text(token(1), [["pay"]]))
        model.requests  # what the agent sent, and what it was answered

`script` says how a request is answered, and `purpose` which requests are the agent's own.
"""

from sessioncheck.provider.request import Message, Request, Tool, ToolResult, Trouble
from sessioncheck.provider.server import ScriptedModel
from sessioncheck.provider.tokens import token, tokens_in, user_text, user_token

__all__ = [
    "Message",
    "Request",
    "ScriptedModel",
    "Tool",
    "ToolResult",
    "Trouble",
    "token",
    "tokens_in",
    "user_text",
    "user_token",
]
