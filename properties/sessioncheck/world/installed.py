"""Finds the installed copies of a server, and the collations that PostgreSQL may have."""

import contextlib
import glob
import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path

# Debian, Red Hat and Homebrew keep the server's programs off the path.
_POSTGRES_FOLDERS = (
    "/usr/lib/postgresql/*/bin",
    "/usr/pgsql-*/bin",
    "/opt/homebrew/opt/postgresql*/bin",
    "/usr/local/opt/postgresql*/bin",
)


def redis_servers() -> list[Path]:
    return _programs(["redis-server", "valkey-server"], os.get_exec_path())


def initdbs() -> list[Path]:
    """Those on the path, and then the others, newest first."""
    folders = [folder for pattern in _POSTGRES_FOLDERS for folder in glob.glob(pattern)]
    folders.sort(key=lambda folder: list(map(int, re.findall(r"\d+", folder))), reverse=True)
    return [path.resolve() for path in _programs(["initdb"], [*os.get_exec_path(), *folders])]


def collations() -> Iterator[list[str]]:
    """The options of initdb for each that sorts as people do.

    ICU needs PostgreSQL 15. It comes first, since it does not depend on the machine's locales.
    """
    yield ["--locale=C", "--locale-provider=icu", "--icu-locale=en-US"]
    yield ["--locale=en_US.UTF-8"]
    with contextlib.suppress(OSError):
        names = subprocess.run(["locale", "-a"], capture_output=True, errors="replace").stdout
        if found := re.search(r"(?im)^[a-z]{2}_[a-z]{2}\.utf-?8$", names):
            yield [f"--locale={found[0]}"]


def _programs(names: Iterable[str], folders: list[str]) -> list[Path]:
    """Each copy once. Redis goes by the name that it is called by, so links are not followed."""
    copies: dict[str, Path] = {}
    for name in names:
        for folder in folders:
            if found := shutil.which(name, path=folder):
                copies.setdefault(os.path.realpath(found), Path(found).absolute())
    return list(copies.values())
