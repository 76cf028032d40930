"""The contract of the chat stores here."""

from sessioncheck.spec import Method, bind

chat = bind(
    "history",
    add=Method("add", "session", "message"),
    get=Method("get", "session"),
    clear=Method("clear", "session"),
    sessions=Method("sessions", optional=True),
)
