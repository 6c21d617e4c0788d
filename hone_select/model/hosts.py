"""Whether an address is known to be on this machine. No name is looked up."""

import ipaddress
from urllib.parse import urlsplit


def is_this_machine(host: str | None) -> bool:
    if host is None:
        return False
    try:
        address = ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        return host.lower() == "localhost"
    return address.is_loopback or address.is_unspecified


def is_local_url(url: str) -> bool:
    return is_this_machine(urlsplit(url).hostname)
