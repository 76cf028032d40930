from chats import NotFound

from sessioncheck.spec import Method, Param, bind

chats = bind(
    "history",
    create=Method("start", "user", Param("title", "New chat")),
    add=Method("say", "user", "session", "message.role", "message.content"),
    page=Method("messages", "user", "session", "cursor", "limit"),
    sessions=Method("conversations", "user"),
    delete=Method("delete", "user", "session"),
    errors={NotFound: "missing"},
)
