"""Who may reach a server. `serve` and `watch` keep the same rules."""

import base64
import ipaddress
import secrets
from dataclasses import dataclass
from urllib.parse import urlsplit

from tocsin.deploy.http._settings import Refusal
from tocsin.errors import TocsinError


@dataclass(frozen=True)
class Access:
    """With no `token`, an address that other machines can reach needs `open_to_all`."""

    host: str
    port: int
    token: str | None = None
    open_to_all: bool = False

    def __post_init__(self) -> None:
        if self.token is not None and self.open_to_all:
            raise TocsinError("Give a token (--token, TOCSIN_TOKEN) or --no-token, not both.")
        if self.token is not None and not (self.token.isascii() and self.token.strip()):
            raise TocsinError("The token must be ASCII text, and not blank.")

    @property
    def local_only(self) -> bool:
        return self.token is None and not self.open_to_all

    def admits(self, authorization: str | None) -> bool:
        """A browser cannot send a bearer token, so it may give the token as a password."""
        if self.token is None:
            return True
        scheme, _, credentials = (authorization or "").partition(" ")
        given = credentials.encode()
        if scheme.lower() == "basic":
            try:
                given = base64.b64decode(given).partition(b":")[2]
            except ValueError:
                return False
        elif scheme.lower() != "bearer":
            return False
        return secrets.compare_digest(given, self.token.encode())

    def admit(self, authorization: str | None) -> None:
        if not self.admits(authorization):
            raise Refusal(401, "This service needs the header 'Authorization: Bearer TOKEN'.")

    def answers_to(self, host_header: str) -> bool:
        """Any web page can point a name of its own at loopback, and so read an unguarded server."""
        if not self.local_only:
            return True
        try:
            name = (urlsplit(f"//{host_header}").hostname or "").removesuffix(".")
            if name in ("localhost", self.host.lower()) or name.endswith(".localhost"):
                return True
            return ipaddress.ip_address(name).is_loopback
        except ValueError:
            return False
