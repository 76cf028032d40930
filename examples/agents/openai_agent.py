"""An agent of the OpenAI Agents SDK on SQLite.

sessioncheck check examples/agents/openai_agent.py:open_agent --contract agent --tools pay
"""

from agents import Agent, Runner, SQLiteSession, function_tool
from agents.tool_context import ToolContext


def open_agent(directory, session_id, effect):
    @function_tool
    def pay(context: ToolContext, order: str) -> str:
        """Pay for an order."""
        effect(order, key=context.tool_call_id)  # in place of the payment service
        return f"paid {order}"

    agent = Agent(name="shop", model="any", tools=[pay])  # its client reads OPENAI_BASE_URL
    session = SQLiteSession(session_id, directory / "db")

    async def send(text):
        return (await Runner.run(agent, text, session=session)).final_output

    return send
