"""A namespace for each case on a shared server, and its removal."""

import psycopg
import redis


def own_schema(directory, url):
    """Make the case's schema, and return its name."""
    with psycopg.connect(url) as db:
        # Two handles may open at once, and IF NOT EXISTS does not survive that race.
        db.execute("SELECT pg_advisory_xact_lock(hashtext(%s))", [directory.name])
        db.execute(f"CREATE SCHEMA IF NOT EXISTS {directory.name}")
    return directory.name


def with_driver(url, driver):
    return url.replace("postgresql:", f"postgresql+{driver}:", 1)


def clean_postgres(directory, url):
    with psycopg.connect(url) as db:
        db.execute(f"DROP SCHEMA IF EXISTS {directory.name} CASCADE")


def clean_redis(directory, url):
    with redis.Redis.from_url(url) as client:
        if keys := client.keys(f"*{directory.name}*"):
            client.delete(*keys)
