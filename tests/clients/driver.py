"""driver.py CLIENT NODES CLUSTER TENANT TOKEN: redis-py, driven as tests/system/stock_clients.py describes."""
import sys

import redis_py_cluster
import redis_py_sharded
from redis import RedisError
from redis.exceptions import RedisClusterException


def main(name: str, nodes: str, cluster: str, tenant: str, token: str) -> None:
    addresses = [(host, int(port)) for host, port in (node.split(":") for node in nodes.split(","))]
    leader, follower = ((redis_py_sharded.connect(addresses, tenant, token), None) if name == "sharded-redis-py"
                        else redis_py_cluster.connect(addresses, cluster, tenant, token))
    print("ready", flush=True)
    for line in sys.stdin:
        route, *words = line.split()
        try:
            (leader if route == "leader" else follower).execute_command(*words)
            print("ok", flush=True)
        except (RedisError, RedisClusterException) as error:
            print(repr(error), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
