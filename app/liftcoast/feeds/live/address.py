"""The address of a timing server, such as rmonitor://10.0.0.5:50000."""

from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

from liftcoast.errors import InputError

DEFAULT_PORTS = {"rmonitor": 50000, "alkamel": 11001}
_ALLOWED = "allowed is rmonitor://HOST:PORT, alkamel://USER@HOST:PORT or a file"


class ServerAddress(NamedTuple):
    protocol: str
    host: str
    port: int
    user: str = ""

    @property
    def server(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def __str__(self) -> str:
        user = f"{quote(self.user, safe='')}@" if self.user else ""
        return f"{self.protocol}://{user}{self.server}"


def is_server(address: str) -> bool:
    return "://" in address


def parse_address(address: str) -> ServerAddress:
    """No complaint quotes the address, in case someone has put a password in it."""
    try:
        parts = urlsplit(address.strip())
        host, port = parts.hostname, parts.port
        (host or "").encode("idna")
    except ValueError:
        raise InputError(f"the feed's host or port cannot be read; {_ALLOWED}") from None
    if parts.password is not None:
        raise InputError("the feed's address holds a password; leave it out, and it is asked for")
    extras = parts.path.strip("/") or parts.query or parts.fragment
    if parts.scheme not in DEFAULT_PORTS or not host or not host.isprintable() or extras:
        raise InputError(f"the feed's address cannot be read; {_ALLOWED}")
    if (parts.scheme == "alkamel") != bool(parts.username):
        raise InputError(f"only Al Kamel takes a user name, and it needs one; {_ALLOWED}")
    port = DEFAULT_PORTS[parts.scheme] if port is None else port
    return ServerAddress(parts.scheme, host, port, unquote(parts.username or ""))
