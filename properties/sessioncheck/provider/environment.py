"""The variables that turn the providers' clients to the scripted model, and away from all else.

Most are set even where they are absent now, since an app may load a `.env` file, which fills in
only what is absent. A URL that is written in the app's code is beyond their reach.
"""

from collections.abc import Mapping

_DUMMY_KEY = "dummy-key"

_BASE_URLS = (
    "OPENAI_BASE_URL",
    "ANTHROPIC_BASE_URL",
    "GOOGLE_GEMINI_BASE_URL",
    # LangChain and LiteLLM have names of their own.
    "OPENAI_API_BASE",
    "ANTHROPIC_API_URL",
    "ANTHROPIC_API_BASE",
    "GEMINI_API_BASE",
    "AZURE_API_BASE",
    "LITELLM_PROXY_API_BASE",
    # For an app that chooses a cloud's client in its code.
    "AZURE_OPENAI_ENDPOINT",
    "GOOGLE_VERTEX_BASE_URL",
    "AWS_BEDROCK_BASE_URL",
    "AWS_ENDPOINT_URL_BEDROCK_RUNTIME",
    "ANTHROPIC_AWS_BASE_URL",
    "ANTHROPIC_BEDROCK_BASE_URL",
    "ANTHROPIC_BEDROCK_MANTLE_BASE_URL",
    "ANTHROPIC_FOUNDRY_BASE_URL",
    "ANTHROPIC_GOOGLE_CLOUD_BASE_URL",
    "ANTHROPIC_VERTEX_BASE_URL",
)
_KEYS = (
    "OPENAI_API_KEY",
    "ANTHROPIC_API_KEY",
    "GOOGLE_API_KEY",
    "GEMINI_API_KEY",
    "AZURE_OPENAI_API_KEY",
)
# Setting one of these changes how a client signs in, or makes it warn. They are only replaced.
_OTHER_KEYS = (
    "GOOGLE_GENAI_API_KEY",
    "GOOGLE_GENAI_ACCESS_TOKEN",
    "OPENAI_ADMIN_KEY",
    "AZURE_API_KEY",
    "AZURE_OPENAI_AD_TOKEN",
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_AWS_API_KEY",
    "ANTHROPIC_FOUNDRY_API_KEY",
    "AWS_BEARER_TOKEN_BEDROCK",
    "LITELLM_PROXY_API_KEY",
    "LANGSMITH_GATEWAY_API_KEY",
)
_SWITCHES = {
    # With an Azure endpoint set, `openai.chat` refuses to guess which client is meant.
    "OPENAI_API_TYPE": "openai",
    "GOOGLE_GENAI_USE_VERTEXAI": "false",
    "GOOGLE_GENAI_USE_ENTERPRISE": "false",
    "CLAUDE_CODE_USE_BEDROCK": "",
    "CLAUDE_CODE_USE_VERTEX": "",
    "CLAUDE_CODE_USE_FOUNDRY": "",
    # LangChain would send the requests through these.
    "LANGSMITH_GATEWAY": "false",
    "OPENAI_PROXY": "",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
    "LANGSMITH_TRACING_V2": "false",
    "LANGCHAIN_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "ANTHROPIC_OPEN_TELEMETRY": "false",
    "GOOGLE_CLOUD_AGENT_ENGINE_ENABLE_TELEMETRY": "false",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "OTEL_SDK_DISABLED": "true",
    # LiteLLM would download its table of prices when it is imported.
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
}


def environment(url: str, current: Mapping[str, str]) -> dict[str, str]:
    """What to set on top of `current`."""
    direct = _without_proxy(current)
    return {
        **dict.fromkeys(_BASE_URLS, url),
        "OPENAI_WEBSOCKET_BASE_URL": url.replace("http", "ws", 1),
        **dict.fromkeys(_KEYS, _DUMMY_KEY),
        **{name: _DUMMY_KEY for name in _OTHER_KEYS if current.get(name)},
        **_SWITCHES,
        "NO_PROXY": direct,
        "no_proxy": direct,
    }


def _without_proxy(current: Mapping[str, str]) -> str:
    listed = f"{current.get('no_proxy', '')},{current.get('NO_PROXY', '')},127.0.0.1,localhost"
    hosts = dict.fromkeys(host.strip() for host in listed.split(",") if host.strip())
    # The star means every host only where it stands alone.
    return "*" if "*" in hosts else ",".join(hosts)
