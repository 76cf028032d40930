"""LangChain's own history in a JSON file, which needs langchain-community."""

import hashlib

from langchain_community.chat_message_histories import FileChatMessageHistory


def open_history(directory, session_id):
    name = hashlib.sha256(session_id.encode()).hexdigest()[:8]
    return FileChatMessageHistory(str(directory / f"{name}.json"))
