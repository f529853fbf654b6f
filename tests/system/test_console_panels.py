"""The JSON behind the console's page: search, paging, and bad queries."""
import base64
import urllib.parse

PIECES = [b"a", b"A", b"b", b" ", b"\0", b"\xff", "É".encode(), "é".encode(), b"*", b"%", b"&"]


def raw(name):
    return name.encode() if isinstance(name, str) else base64.b64decode(name["base64"])


def folded(name):
    return name.decode(errors="surrogateescape").casefold()


def walk(console, path, part, cursor, **query):
    """All rows, and how many requests that took."""
    rows, requests = [], 1
    while "next" in (answer := console.panel(f"{path}?{urllib.parse.urlencode(query)}")):
        rows += answer[part]
        query[cursor] = raw(answer["next"]) if cursor == "from" else answer["next"]
        requests += 1
    return rows + answer[part], requests


def test_a_search_finds_just_what_matches_whatever_the_bytes_and_the_size_of_a_page(server, watch, rng):
    call, console = server.binary(), watch(server)
    names = sorted({b"".join(rng.choices(PIECES, k=rng.randint(1, 6))) for _ in range(150)} - {b"*"})
    call("BOARD.DEFINE", "ranked")
    call.pipeline([command for name in names for command in [
        ("COUPON.DEFINE", name, "STOCK", 1, "AMOUNT", 1), ("BOARD.DEFINE", name), ("ZADD", name, 1, "m"),
        ("BOARD.RECORD", "ranked", name, "GROUP", name, "METRICS", "score", 1), ("TODO.DEFINE", name)]])
    for text in [b"", b"zz", *(b"".join(rng.choices(PIECES, k=rng.randint(1, 2))) for _ in range(8))]:
        query = {"search": text, "count": rng.randint(5, 40)}
        wanted = [name for name in names if folded(text) in folded(name)]
        assert [raw(row["coupon"]) for row in walk(console, "coupons", "coupons", "from", **query)[0]] == wanted
        boards = walk(console, "boards", "boards", "from", **query)[0]
        assert [raw(row["board"]) for row in boards if row["board"] != "ranked"] == wanted
        assert [raw(row[0]) for row in walk(console, "groups", "groups", "from", board="ranked", **query)[0]] == wanted
        assert sorted(map(raw, walk(console, "sorted-sets", "keys", "after", **query)[0])) == wanted
        kinds = console.panel(f"kinds?skip=3&{urllib.parse.urlencode(query)}")["kinds"]
        assert [raw(row["kind"]) for row in kinds] == wanted[3:3 + query["count"]]


def test_one_request_searches_only_so_many_names(server, watch):
    server.binary().pipeline([("BOARD.DEFINE", f"b{number:05}") for number in range(10001)])
    rows, requests = walk(watch(server), "boards", "boards", "from", search="B10000")
    assert [row["board"] for row in rows] == ["b10000"] and requests == 2


def test_ids_that_a_double_would_round_are_text_and_a_long_letter_is_cut(server, watch):
    call, console, large = server.binary(), watch(server), 2**53 + 1
    call("COUPON.DEFINE", "c", "STOCK", 1, "AMOUNT", 1)
    call("COUPON.PUT", "c", "ann", "GRANT", large)
    call("SOURCE.REJECT", "feed", "p", 0, large, "why", "VALUE", "骑" * 2000)
    assert console.panel("user?user=ann")["grants"][0]["id"] == str(large)
    assert console.panel("offsets?source=feed") == {"offsets": [["p", str(large + 1)]]}
    letter, = console.panel("letters?source=feed")["letters"]
    assert (letter["offset"], letter["size"], letter["value"]) == (str(large), 6000, "骑" * 341)


def test_a_bad_query_is_refused_with_its_cause(server, watch):
    console = watch(server)
    for query, cause in [("count=0", "count"), ("count=102", "count"), ("skip=-1", "skip"), ("after=x", "after"),
                         ("stage=", "stage"), ("search=" + "x" * 513, "too long")]:
        status, text = console.get(f"/page/coupons?{query}")
        assert status == 400 and cause in text
    longest = "&".join(f"{key}={'%ff' * 512}" for key in ("board", "period", "search", "from"))
    assert console.panel(f"groups?{longest}") == {"groups": None}
    assert console.panel("user?user=ann&stage=255&skip=4294967295")["grants"] == []
