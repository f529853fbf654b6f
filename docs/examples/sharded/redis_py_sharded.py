from redis.backoff import NoBackoff
from redis.cluster import ClusterNode, RedisCluster
from redis.retry import Retry


def connect(nodes: list[tuple[str, int]], tenant: str, token: str) -> RedisCluster:
    return RedisCluster(
        startup_nodes=[ClusterNode(host, port) for host, port in nodes], username=tenant, password=token,
        socket_connect_timeout=1, socket_timeout=3,
        retry=Retry(NoBackoff(), 0))  # any more, and it resends writes; it still follows MOVED
