"""What the host of a URL says of where a request goes."""

from ipaddress import ip_address


def is_loopback(host: str) -> bool:
    """Whether the host is this machine."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
