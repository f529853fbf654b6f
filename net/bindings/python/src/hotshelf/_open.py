"""Making a client."""
import math
import os
from collections.abc import Iterable

from . import _native
from ._client import Client

Path = str | os.PathLike[str]

ANY_STALENESS = 2**32 - 1  # HOTSHELF_ANY_STALENESS
SECONDS_MAX = 2_000_000


def milliseconds(name: str, seconds: float) -> int:
    if not 0 < seconds <= SECONDS_MAX:
        raise ValueError(f"{name} must be above 0, and at most {SECONDS_MAX} seconds")
    return math.ceil(seconds * 1000)


def limits(timeout: float, max_staleness: float | None) -> tuple[int, int]:
    if max_staleness is None or max_staleness == math.inf:
        return milliseconds("timeout", timeout), 0 if max_staleness is None else ANY_STALENESS
    return milliseconds("timeout", timeout), milliseconds("max_staleness", max_staleness)


def optional_path(path: Path | None) -> str | None:
    return None if path is None else os.fspath(path)


def attach(directory: Path, *, tenant: str | None = None, token: str | None = None, timeout: float = 30,
           max_staleness: float | None = None, require_live: bool = False) -> Client:
    """Maps the shared memory of the server that owns this data directory. Reads then run in the calling thread."""
    options = (*limits(timeout, max_staleness), require_live, tenant, token, False, None, None, None)
    return Client(_native.attach(os.fsencode(directory), options))


def connect(address: str | Iterable[str], port: int | None = None, *, tenant: str | None = None,
            token: str | None = None, timeout: float = 30, max_staleness: float | None = None, tls: bool = False,
            tls_ca_file: Path | None = None, tls_cert_file: Path | None = None,
            tls_key_file: Path | None = None) -> Client:
    """Connects to one server, given a host and a port; or to a cluster, given its nodes as HOST:PORT.

    A cluster's client follows failovers, and routes among shards.
    """
    options = (*limits(timeout, max_staleness), False, tenant, token, tls, optional_path(tls_ca_file),
               optional_path(tls_cert_file), optional_path(tls_key_file))
    if port is None:
        nodes = address if isinstance(address, str) else ",".join(address)
        return Client(_native.connect_cluster(nodes.encode(), options))
    if not isinstance(address, str) or not 0 < port < 65536:
        raise ValueError("one server needs a host, and a port from 1 to 65535")
    return Client(_native.connect_server(address.encode(), port, options))
