from claude_agent_sdk import InMemorySessionStore


def memory(directory):
    return InMemorySessionStore()
