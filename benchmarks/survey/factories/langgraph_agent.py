from examples.agents.langgraph_agent import App, graph_on, sqlite_in


class AsItComes(App):
    """With neither cure: the default durability, and a `send` that only calls `invoke`."""

    def __init__(self, directory, session_id, model_url, effect):
        super().__init__(graph_on(sqlite_in(directory), model_url, effect), session_id, None)

    def send(self, text):
        return self.run({"messages": [("user", text)]})
