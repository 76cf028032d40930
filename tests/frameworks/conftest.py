import pytest


@pytest.fixture(autouse=True)
def redis_for_the_factories(redis_url, monkeypatch):
    monkeypatch.setenv("REDIS_URL", redis_url)
