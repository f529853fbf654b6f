import itertools
from decimal import Decimal

import pytest
from clients import plain


@pytest.mark.parametrize("order, ties", itertools.product(["desc", "asc"], ["first", "member", "shared"]))
def test_a_board_agrees_with_sorting(server, rng, order, ties):
    writer, reader = server.binary(), server.attached()
    writer("BOARD.DEFINE", "b", "ORDER", order, "TIES", ties, "SCALE", 1)
    scores, reached, arrival = {}, {}, itertools.count()
    for round_number in range(8):
        records = [(f"m{rng.randrange(1500)}", Decimal(rng.randrange(-3, 4)) / 2) for _ in range(800)]
        replies = writer.pipeline([("BOARD.RECORD", "b", m, "METRICS", "score", v) for m, v in records])
        for (member, value), reply in zip(records, replies):
            if member not in scores or value:
                reached[member] = next(arrival)
            scores[member] = scores.get(member, 0) + value
            assert reply == scores[member]
        if round_number % 3 == 2:
            server.restart()
            writer = server.binary()

        sign = -1 if order == "desc" else 1
        members = sorted(scores, key=lambda m: (sign * scores[m], m if ties == "member" else reached[m]))
        in_order = [scores[member] for member in members]
        rows = plain([[1 + (in_order.index(scores[m]) if ties == "shared" else place), m, scores[m]]
                      for place, m in enumerate(members)])
        assert reader("BOARD.TOP", "b", 9999) == rows
        for place in [0, len(rows) - 1] + rng.sample(range(len(rows)), 15):
            rank, member, score = rows[place]
            count = rng.randrange(1, 100)
            first = max(0, min(place - (count - 1) // 2, len(rows) - count))
            assert reader("BOARD.TOP", "b", count, "OFFSET", place) == rows[place:place + count]
            assert reader("BOARD.AROUND", "b", member, count) == rows[first:first + count]
            assert reader("BOARD.RANK", "b", member) == {
                "rank": rank, "score": score, "total": len(rows), "group": None, "metrics": {"score": score}}
