"""HTTP clients that use the environment's proxies and the system's certificates."""

import ipaddress
import ssl
from collections.abc import Mapping
from contextlib import suppress
from urllib.request import getproxies, proxy_bypass

import certifi
import httpx

from tocsin.errors import TocsinError


def http_client(url: str, headers: Mapping[str, str], timeout: float) -> httpx.Client:
    """A client for the server at `url`, which is also the base of relative paths."""
    certificates = ssl.create_default_context()
    certificates.load_verify_locations(certifi.where())
    try:
        # Left to itself, httpx cannot read an address range in NO_PROXY.
        return httpx.Client(
            base_url=url, headers=headers, timeout=timeout, verify=certificates,
            proxy=_proxy_for(httpx.URL(url)), trust_env=False,
        )  # fmt: skip
    except (ValueError, ImportError, httpx.InvalidURL):
        raise TocsinError(
            "The proxy in HTTP_PROXY, HTTPS_PROXY or ALL_PROXY cannot be used. It must be an "
            "http or https URL, or a socks5 one with the package socksio installed."
        ) from None


def _proxy_for(url: httpx.URL) -> str | None:
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(url.netloc.decode()):
        return None
    for exception in proxies.get("no", "").split(","):
        with suppress(ValueError):  # The host or the exception is a name.
            if ipaddress.ip_address(url.host) in ipaddress.ip_network(exception.strip(), False):
                return None
    return proxy if "://" in proxy else f"http://{proxy}"
