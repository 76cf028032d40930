"""What libpq adds to a URL: the service file, the environment and the password file."""

import configparser
import getpass
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import unquote

from sessioncheck.world.server_urls import Host, ServerUrl, host_in

_VARIABLES = {
    "host": "PGHOST",
    "hostaddr": "PGHOSTADDR",
    "port": "PGPORT",
    "user": "PGUSER",
    "dbname": "PGDATABASE",
    "password": "PGPASSWORD",
    "passfile": "PGPASSFILE",
    "service": "PGSERVICE",
}
_FIELD = r"((?:\\.|[^:\\])*)"
_ENTRY = re.compile(":".join([_FIELD] * 5))


def settings(url: ServerUrl) -> dict[str, str]:
    """The URL's own go before its service's, and those before the environment's."""
    given = {
        "host": ",".join(host.name for host in url.hosts),
        "port": ",".join(host.port for host in url.hosts),
        "user": unquote(url.user),
        "password": unquote(url.password or ""),
        "dbname": unquote(url.path[1:]),
    }
    given |= {option.name: option.value for option in url.options}
    listed = url.values("host")
    has_its_port = len(listed) == 1 and re.fullmatch(r"[\w.-]*:\d+", listed[0])
    if url.scheme and (len(listed) > 1 or has_its_port):  # SQLAlchemy's ?host=a:1&host=b:2
        hosts = [host_in(each) if each.count(":") == 1 else Host(each, "") for each in listed]
        given["host"] = ",".join(host.name for host in hosts)
        if any(host.port for host in hosts):
            given["port"] = ",".join(host.port for host in hosts)
    given = {name: value for name, value in given.items() if value}
    ambient = {name: os.environ[key] for name, key in _VARIABLES.items() if os.environ.get(key)}
    return ambient | _service(ambient | given) | given


def hosts(settings: Mapping[str, str]) -> Iterator[tuple[Host, str]]:
    """Each with the name by which the password file knows it. Raises `ValueError`."""
    names, numeric, ports = (
        settings.get(key, "").split(",") for key in ("host", "hostaddr", "port")
    )
    count = max(len(names), len(numeric))
    names, numeric = ([""] * count if each == [""] else each for each in (names, numeric))
    if len(ports) == 1:
        ports *= count
    if not len(names) == len(numeric) == len(ports):
        raise ValueError("its lists of hosts and ports differ in length")
    for name, address, port in zip(names, numeric, ports, strict=True):
        yield Host(address or name, port or "5432"), name or address or "localhost"


def password_on_file(settings: Mapping[str, str], host: str, port: str) -> str | None:
    """As libpq does, this passes over a file that others may use."""
    try:
        file = Path(settings.get("passfile") or Path.home() / ".pgpass")
        if not file.is_file() or file.stat().st_mode & 0o077:
            return None
        lines = file.read_text(errors="replace").split("\n")
        user = settings.get("user") or getpass.getuser()
    except (OSError, KeyError, RuntimeError):  # the last two are for a user with no name or home
        return None
    # A socket in the default folder counts as localhost, and each build has its own default.
    names = [host, "localhost"] if host.startswith("/") else [host]
    wanted = [names, [port], [settings.get("dbname", user)], [user]]
    for line in lines:
        if not line.startswith("#") and (entry := _ENTRY.match(line)):
            fields = zip(entry.groups(), wanted, strict=False)
            if all(field == "*" or _unescaped(field) in values for field, values in fields):
                return _unescaped(entry[5])
    return None


def _service(settings: Mapping[str, str]) -> dict[str, str]:
    if not (name := settings.get("service")):
        return {}
    files = [os.environ.get("PGSERVICEFILE") or os.path.expanduser("~/.pg_service.conf")]
    if folder := os.environ.get("PGSYSCONFDIR"):
        files.append(f"{folder}/pg_service.conf")
    for file in files:
        services = configparser.ConfigParser(delimiters="=", interpolation=None, strict=False)
        try:
            services.read(file)
        except (configparser.Error, UnicodeError):
            raise ValueError(f"{file} is no service file") from None
        if services.has_section(name):
            return dict(services[name])
    if "host" in settings and "port" in settings:  # libpq may find the rest in a file of its own
        return {}
    raise ValueError(f"its service is not in {files[0]}: set PGSERVICEFILE, or give host and port")


def _unescaped(field: str) -> str:
    return re.sub(r"\\(.)", r"\1", field)
