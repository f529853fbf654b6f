"""Change records in the shapes that Debezium and Canal give them."""
import base64


def base64_of(units):
    return base64.b64encode(units.to_bytes(units.bit_length() // 8 + 1, "big", signed=True)).decode()


def debezium(op, lsn, before=None, after=None, sent=0):
    return {"before": before, "after": after, "op": op, "ts_ms": 1800000000000 + sent, "transaction": None,
            "source": {"connector": "postgresql", "name": "shop", "db": "shop", "schema": "public", "table": "orders",
                       "ts_ms": 1800000000000 + lsn, "lsn": lsn, "txId": lsn // 10, "snapshot": str(op == "r").lower(),
                       "sequence": f'["{sent}","{lsn}"]'}}


def canal(kind, second, rows, old=None, sent=0):
    return {"data": rows, "old": old, "type": kind, "database": "shop", "table": "orders", "pkNames": ["id"],
            "isDdl": False, "sql": "", "es": 1800000000000 + 1000 * second, "ts": 1800000090000 + sent, "id": sent}
