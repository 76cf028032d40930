"""The variables that turn the providers' clients to the scripted model, and away from all else."""

from collections.abc import Mapping

_DUMMY_KEY = "sessioncheck-dummy-key"

_BASE_URLS = (
    "OPENAI_BASE_URL",
    "ANTHROPIC_BASE_URL",
    "GOOGLE_GEMINI_BASE_URL",
    # LangChain and LiteLLM read these before the clients' own.
    "OPENAI_API_BASE",
    "ANTHROPIC_API_URL",
    "ANTHROPIC_API_BASE",
    "GEMINI_API_BASE",
)
_KEYS = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GOOGLE_API_KEY", "GEMINI_API_KEY")
_SWITCHES = {"OPENAI_AGENTS_DISABLE_TRACING": "1", "LANGSMITH_TRACING": "false"}


def environment(url: str, current: Mapping[str, str]) -> dict[str, str]:
    """What to set on top of `current`."""
    direct = "127.0.0.1,localhost"
    return {
        **dict.fromkeys(_BASE_URLS, url),
        **dict.fromkeys(_KEYS, _DUMMY_KEY),
        **_SWITCHES,
        "NO_PROXY": direct,
        "no_proxy": direct,
    }
