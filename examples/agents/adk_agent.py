"""A resumable agent of Google's ADK on SQLite.

sessioncheck check examples/agents/adk_agent.py:App --contract agent --tools pay
"""

from google.adk import Agent, Runner, apps
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.genai.types import Content, Part


class AsItComes:
    """It fails: resuming an invocation whose answer is stored asks the model for another."""

    def __init__(self, directory, session_id, effect):
        def pay(order: str) -> str:
            """Pay for an order."""
            effect(order, key=order)  # in place of the payment service
            return f"paid {order}"

        agent = Agent(name="shop", model="gemini-2.5-flash", tools=[pay])
        resumable = apps.ResumabilityConfig(is_resumable=True)
        app = apps.App(name="shop", root_agent=agent, resumability_config=resumable)
        self.store = SqliteSessionService(str(directory / "db"))
        self.runner = Runner(app=app, session_service=self.store, auto_create_session=True)
        self.ids = {"user_id": "user", "session_id": session_id}

    async def send(self, text):
        return await self.run(new_message=Content(role="user", parts=[Part(text=text)]))

    async def resume(self):
        session = await self.store.get_session(app_name="shop", **self.ids)
        if session and session.events and not self.is_over(session.events):
            return await self.run(invocation_id=session.events[-1].invocation_id)
        return None

    def is_over(self, events):
        return events[-1].actions.end_of_agent

    async def run(self, **start):
        events = [event async for event in self.runner.run_async(**self.ids, **start)]
        return next((e.content.parts[0].text for e in reversed(events) if e.content), None)


class App(AsItComes):
    async def send(self, text):
        await self.resume()  # so that no call is left without its result
        return await super().send(text)

    def is_over(self, events):
        """The answer is stored before the mark that ends its invocation."""
        return events[-1].author != "user" and events[-1].is_final_response()
