"""What the server checks before it reads a request."""

import ipaddress
import socket
from urllib.parse import urlsplit

from starlette.datastructures import Headers

MAX_BODY_BYTES = 2**20


def refusal(headers: Headers, own_host: str) -> tuple[int, str] | None:
    """A status and its reason, for a request from another site or one that is too large."""
    host = headers.get("host", "")
    if not _is_ours(host, own_host):
        return 400, "this server does not answer to that host name"
    if headers.get("origin", f"http://{host}") != f"http://{host}":
        return 403, "this server answers only its own page"
    if "transfer-encoding" in headers:
        return 411, "a request must state its length"
    if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
        return 413, f"that is over the limit of {MAX_BODY_BYTES // 2**20} MB"
    return None


def _is_ours(host: str, own_host: str) -> bool:
    """A foreign name may have been pointed at this machine, to let that site's scripts in. An address cannot be."""
    try:
        name = urlsplit(f"//{host}").hostname or ""
        if name in ("localhost", own_host.lower()):
            return True
        if own_host in ("0.0.0.0", "::"):
            return name == socket.gethostname().lower() or bool(ipaddress.ip_address(name))
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False
