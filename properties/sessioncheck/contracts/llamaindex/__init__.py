"""The `llamaindex` contract: a `BaseChatStore`."""
