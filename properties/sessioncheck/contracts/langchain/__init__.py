"""The `langchain` contract: a `BaseChatMessageHistory`."""
