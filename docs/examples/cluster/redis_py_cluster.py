from redis import Redis
from redis.backoff import NoBackoff
from redis.exceptions import MasterDownError
from redis.retry import Retry
from redis.sentinel import Sentinel


def connect(nodes: list[tuple[str, int]], cluster: str, tenant: str, token: str) -> tuple[Redis, Redis]:
    """Returns a client of the leader, and one that reads from a follower."""
    common = {"username": tenant, "password": token, "socket_connect_timeout": 1, "retry": Retry(NoBackoff(), 0)}
    sentinel = Sentinel(nodes, sentinel_kwargs=common | {"socket_timeout": 1}, socket_timeout=3, **common)
    # After MASTERDOWN, the reader hangs up and asks for another follower.
    return sentinel.master_for(cluster), sentinel.slave_for(cluster, retry_on_error=[MasterDownError])
