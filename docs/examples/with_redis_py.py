"""with_redis_py.py PORT: hotshelf through a stock Redis client."""
import sys
from typing import Any

import redis


def fields(reply: dict[str, Any] | list[Any]) -> dict[str, Any]:
    """RESP3 gives a map as such, and RESP2 as a flat list."""
    return reply if isinstance(reply, dict) else dict(zip(reply[::2], reply[1::2]))


def main(port: int) -> None:
    client = redis.Redis(host="127.0.0.1", port=port, decode_responses=True)
    client.zincrby("orders", 3, "rider-1")
    print("orders:", int(client.zscore("orders", "rider-1") or 0))

    client.execute_command("COUPON.DEFINE", "lunch", "STOCK", 1, "AMOUNT", 500)
    for user in ("user-1", "user-2"):
        try:
            grant = fields(client.execute_command("COUPON.CLAIM", "lunch", user, "ID", "tap-1"))
            print(f"{user}: grant {grant['id']}")
        except redis.ResponseError as refusal:
            print(f"{user}: {str(refusal).split()[0]}")


if __name__ == "__main__":
    main(int(sys.argv[1]))
