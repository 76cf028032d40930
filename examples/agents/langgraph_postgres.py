"""The same LangGraph agent on PostgreSQL. Give it `--server postgres`."""

from langgraph.checkpoint.postgres import PostgresSaver
from langgraph_agent import App, graph_on
from psycopg import Connection


def open_agent(directory, session_id, model_url, effect, url):
    saver = PostgresSaver(Connection.connect(url, autocommit=True))
    saver.setup()  # every session has a new id, so the cases can share these tables
    return App(graph_on(saver, model_url, effect), session_id)
