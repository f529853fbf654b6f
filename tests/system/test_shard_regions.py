"""A far region of a sharded cluster: reads there, and its promotion from copies of different instants."""
import collections
import contextlib
import itertools
import json
import os
import subprocess
from base64 import b64decode, b64encode
from concurrent.futures import ThreadPoolExecutor

import pytest
from clients import CallClient, accepted
from marks import first_is_quick
from nodes import word_of
from regions import Regions
from servers import PROGRAM, add_tenant, eventually, hotshelf
from shards import SLOTS, keys_in, slot_of
from stock_clients import SHARDED_NAMES, Driver, build_drivers
from test_console_shards import expect_all
from test_console_shards import fill as fill_for_console
from test_restart_in_place import needs_support, restart
from test_shard_sources import ranges

MOVING = range(4096, 8192)  # from a to b
MOVE = MOVING[0], MOVING[-1], "a", "b"


@pytest.fixture
def regions(directory):
    with Regions(directory) as made:
        yield made.start()


def take(keys, count):
    return list(itertools.islice(keys, count))


def library(regions, node, *flags):
    return regions.enter_context(contextlib.closing(CallClient(PROGRAM, "--nodes", f"127.0.0.1:{node.port}", *flags)))


def fill(regions, count=40):
    """Each key is a sorted set with its number as a score, and a user with a grant."""
    keys = take(keys_in(range(SLOTS)), count)
    assert 0 < sum(slot_of(key) in MOVING for key in keys) < count
    accepted(regions["a"]("COUPON.DEFINE", "c", "STOCK", 100, "AMOUNT", 1))
    client = regions.client()
    accepted(client.pipeline([("ZADD", key, number, "m") for number, key in enumerate(keys)]))
    accepted(client.pipeline([("COUPON.CLAIM", "c", key) for key in keys]))
    regions.await_copies("a", "b")
    return keys


def scores(client, keys):
    return [client("ZSCORE", key, "m") for key in keys]


def sell(shard, prefix, count):
    """Returns how many of those claims got a grant. The others must have found it sold out."""
    claims = [("COUPON.CLAIM", "c", user) for user in take(shard.keys(prefix), count)]
    client, outcomes = shard.leader().resp(), collections.Counter()

    def is_over():
        words = list(map(word_of, client.pipeline(claims)))
        claims[:] = [claim for claim, word in zip(claims, words) if word == "TRYAGAIN"]
        outcomes.update(word for word in words if word != "TRYAGAIN")
        return not claims
    eventually(is_over)
    assert set(outcomes) <= {None, "SOLD_OUT"}, outcomes
    return outcomes[None]


def resume(regions):
    """A shard's own pause may reach the catalog late, and undo the first try."""
    eventually(lambda: regions["a"]("COUPON.RESUME", "c") == "OK"
               and not any(shard("COUPON.INFO", "c")["paused"] for shard in regions))


def test_any_key_is_read_in_the_far_region_and_no_write_is_taken(regions):
    keys, (far_a, far_b) = fill(regions), regions.far.values()
    of_b = next(key for key in keys if slot_of(key) >= SLOTS // 2)
    moved = far_a("ZSCORE", of_b, "m")
    assert (moved.word, moved.message) == ("MOVED", f"{slot_of(of_b)} 127.0.0.1:{far_b.port}")
    assert [(first, last, node[1]) for first, last, node in far_b("CLUSTER", "SLOTS")] == [
        (0, 8191, far_a.port), (8192, 16383, far_b.port)]
    assert word_of(far_a.attached()("ZSCORE", of_b, "m")) == "MOVED"
    client = library(regions, far_a)
    assert scores(client, keys) == list(range(len(keys))) and client("DBSIZE") == len(keys)
    stock = subprocess.run(["redis-cli", "-c", "-p", str(far_a.port), "ZSCORE", of_b, "m"], capture_output=True,
                           text=True, check=True)
    assert stock.stdout == f"{keys.index(of_b)}\n"
    for write in ("ZADD", of_b, 1, "n"), ("COUPON.PAUSE", "c"), ("COUPON.DROP", "c"), ("USER.ERASE", of_b):
        assert [word_of(each(*write)) for each in (far_a, far_b, client)] == ["READONLY"] * 3, write
    assert hotshelf("cluster", "status", "--port", far_a.port).returncode == 0
    assert "remote follower" in hotshelf("cluster", "rebalance", "--port", far_a.port).stderr


@pytest.mark.parametrize("behind", first_is_quick("b", "a"))
def test_reads_are_never_empty_while_the_copies_disagree_about_a_move(regions, behind):
    keys = fill(regions)
    key = next(key for key in keys if slot_of(key) in MOVING)
    client = library(regions, regions.far["a"], "--max-staleness", "none")
    regions.cut(behind)
    regions.move(*MOVE)  # which so waits for no remote follower
    regions.await_copies(*{"a", "b"} - {behind})
    replies = [node.resp().pipeline([("MAXSTALENESS", "none"), ("ZSCORE", key, "m")])[1]
               for node in regions.far.values()]
    if behind == "a":
        assert replies == [keys.index(key)] * 2
        assert word_of(client("DBSIZE")) == "TRYAGAIN"  # rather than count them twice
        eventually(lambda: regions.far_slots(regions.far["a"])["b"] == [MOVING[0], SLOTS - 1])
        eventually(lambda: word_of(regions.far["a"]("ZSCORE", key, "m")) == "MASTERDOWN")
    else:
        assert list(map(word_of, replies)) == ["CLUSTERDOWN", "MOVED"]
        assert sum(last - first + 1 for first, last, _ in regions.far["a"]("CLUSTER", "SLOTS")) == SLOTS
    regions.mend()
    regions.await_copies("a", "b")
    assert scores(client, keys) == list(range(len(keys))) and client("DBSIZE") == len(keys)
    eventually(lambda: word_of(regions.far["a"]("ZSCORE", key, "m")) == "MOVED")


@pytest.mark.thorough
def test_reads_go_on_with_a_shards_second_node_and_the_better_copy_is_promoted(regions):
    keys = fill(regions)
    first, second = regions.far["b"], regions.remote("second", "b")
    eventually(lambda: len(regions.far["a"]("CLUSTER", "SLOTS")[1]) == 4)
    client = library(regions, regions.far["a"])
    if regions.far["a"]("CLUSTER", "SLOTS")[1][2][1] == first.port:
        regions.cut("b")
    else:
        regions.network.cut_off.add("second")
        first, second = second, first
    key = next(regions["b"].keys("late"))
    assert scores(client, keys) == list(range(len(keys))) and regions["b"]("ZADD", key, 7, "m") == 1
    eventually(lambda: client("ZSCORE", key, "m") == 7)
    regions.far["other"] = first
    regions.far["b"] = second
    regions.lose_leaders()
    assert f"127.0.0.1:{second.port}  b" in regions.promote("--confirm").stdout
    assert (first["remote"], second["remote"]) == ("1", "0")


@pytest.mark.thorough
def test_stock_clients_read_in_the_far_region_through_moves(regions, directory):
    """A board that is not there is an error, so an empty answer would be seen."""
    (directory / "drivers").mkdir()
    programs = build_drivers(directory / "drivers")
    boards = take(keys_in(range(SLOTS), "board"), 12)
    assert any(slot_of(board) in MOVING for board in boards)
    accepted(regions.client().pipeline([("BOARD.DEFINE", board) for board in boards]))
    regions.await_copies("a", "b")
    words = [f"127.0.0.1:{regions.far['a'].port}", "shop-far", "default", "anything"]
    drivers = [Driver(name, programs[name] + words, directory / f"{name}.log") for name in SHARDED_NAMES]
    for driver in drivers:
        regions.callback(driver.finish)
        driver.start()

    def failures():
        return [(driver.name, board) for driver in drivers for board in boards
                if not driver("leader", "BOARD.TOP", board, 1)]

    assert word_of(regions.client()("BOARD.TOP", "missing", 1)) == "NOT_FOUND" and failures() == []
    with ThreadPoolExecutor(1) as pool:
        moving = pool.submit(lambda: [regions.move(*MOVE[:2], *ends) for ends in ("ab", "ba", "ab")])
        while not moving.done():
            failures()
        moving.result()
    eventually(lambda: failures() == [])
    assert [driver.name for driver in drivers if "NOT_FOUND" in driver.log.read_text()] == []


@pytest.mark.thorough
def test_a_far_node_restarts_in_place_and_its_console_shows_the_region(regions, watch):
    needs_support(regions.far["b"])
    names = fill_for_console(regions)
    regions.await_copies("a", "b")
    restart(regions.far["b"])
    expect_all(watch(regions.far["b"]), names)


@pytest.mark.thorough
def test_a_regions_map_leaves_out_what_is_damaged_or_misnamed_and_says_so(regions, rng):
    keys, far_a = fill(regions), regions.far["a"]
    prefix, whole = "/hotshelf/shop-far/remotes/", regions.far_slots(far_a)
    good = json.loads(b64decode(regions.etcd.on_prefix("kv/range", prefix)["kvs"][0]["value"]))

    def put(name, value):
        regions.etcd.members[0].call("kv/put", key=b64encode(f"{prefix}{name}".encode()).decode(),
                                     value=b64encode(json.dumps(value).encode()).decode())

    def damaged(value):
        if isinstance(value, dict):
            return {key: damaged(each) for key, each in value.items()}
        if rng.random() < 0.1:
            return rng.choice([None, -1, 63, 64, SLOTS, 2 ** 63 - 1, "", "x" * 99, [], [0], {}])
        return list(map(damaged, value)) if isinstance(value, list) else value

    for words, change in [("is not hotshelf's", {"shards": [1]}), ("another cluster's data", {"cluster": 5}),
                          ("--shard disagrees", {"shards": [good["shards"][0] | {"name": "other"}]})]:
        put("x", good | change)
        eventually(lambda words=words: words in far_a["shard_error"])
        assert regions.far_slots(far_a) == whole
    for number in range(300):
        put(f"x{number}", damaged(good))
    put("xx", "the last")
    eventually(lambda: "remotes/xx in etcd" in far_a["shard_error"])
    accepted([far_a("CLUSTER", word) for word in ("SLOTS", "SHARDS", "NODES", "MAP")])
    regions.etcd.delete(f"{prefix}x")
    eventually(lambda: all(not node["shard_error"] and regions.far_slots(node) == whole
                           for node in regions.far.values()))
    assert scores(library(regions, far_a), keys) == list(range(len(keys)))
    stray = regions.far_node("stray", "a", "--cluster", "shop", "--remote", "--follow", regions["a"].leader().address)
    stray.start()
    eventually(lambda: "a region needs a name of its own" in stray["shard_error"])


def cut_source_first(regions):
    regions.cut("a")
    regions.move(*MOVE)
    regions.cut("b")
    return "are on several shards, and stay with the one that got them last, b", "b"


def cut_both_before_the_decision(regions):
    with regions.undecided(*MOVE):
        regions.cut("a", "b")
    return None, "a"


def cut_target_before_the_verdict(regions):
    with regions.undecided(*MOVE):
        regions.cut("b")
    regions.await_stage("a", None)
    regions.cut("a")
    return "had been copied whole, and go to their target, b", "b"


def cut_target_first_and_source_before_it_deletes(regions):
    regions.cut("b")
    with regions.undecided(*MOVE):
        regions["b"].leader().kill()
    regions.await_stage("a", "released")
    regions.cut("a")
    return "had not arrived, and go back to their source, a", "a"


@pytest.mark.parametrize("cut", first_is_quick(cut_target_before_the_verdict, cut_source_first,
                                               cut_both_before_the_decision,
                                               cut_target_first_and_source_before_it_deletes))
def test_a_region_that_is_cut_off_in_a_move_is_promoted_with_every_key_once(regions, cut):
    keys = fill(regions)
    accepted([regions[name]("SOURCE.APPLY", "feed", "p", 0, offset, "SLOTS", first, first + 8191)
              for name, first, offset in [("a", 0, 5), ("b", 8192, 7)]])
    accepted([shard("MIRROR.BEGIN", "sql") for shard in regions])
    regions.await_copies("a", "b")
    finding, owner = cut(regions)
    regions.lose_leaders()
    looked = regions.promote()
    assert looked.returncode == 0 and "nothing has changed" in looked.stdout, looked.stderr
    assert [line for line in looked.stdout.splitlines() if line.startswith("slots")] == (
        [f"slots 4096-8191 {finding}"] if finding else [])
    assert looked.stdout.count("may lack writes from") == 2 and "coupons to be paused: 1," in looked.stdout
    assert [node["remote"] for node in regions.far.values()] == ["1", "1"]
    promoted = regions.promote("--confirm")
    assert promoted.returncode == 0, promoted.stderr
    regions.lead_from_far("b", "a")
    regions.await_maps()
    assert not all(shard("EVENTS.INFO", "change")["consumers"] for shard in regions)  # no mirror could follow that
    assert set(MOVING) <= regions[owner].slots() and len(regions["a"].slots()) + len(regions["b"].slots()) == SLOTS
    client = regions.client()
    assert scores(client, keys) == list(range(len(keys))) and sum(shard("DBSIZE") for shard in regions) == len(keys)
    assert {slot: offset for shard in regions for first, last, offset in ranges(shard)
            for slot in range(first, last + 1)} == {slot: (5, 7, 0)[slot // 8192] for slot in range(SLOTS + 1)}
    assert [word_of(shard("COUPON.CLAIM", "c", next(shard.keys("new")))) for shard in regions] == ["PAUSED"] * 2
    resume(regions)
    assert {word_of(client("COUPON.CLAIM", "c", key)) for key in keys} == {"USER_LIMIT"}
    assert sell(regions["b"], "new", 100) == 100 - len(keys)
    regions.move(MOVING[0], MOVING[-1], owner, *{"a", "b"} - {owner})
    assert scores(client, keys) == list(range(len(keys)))


@pytest.mark.thorough
def test_slots_that_are_whole_on_no_shard_are_given_up_only_on_request(regions):
    keys = fill(regions)
    regions.cut("b")
    regions.move(*MOVE)
    regions.cut("a")
    regions.lose_leaders()
    refused = regions.promote("--confirm")
    assert refused.returncode == 1 and "--lose-slots" in refused.stderr
    assert "slots 4096-8191 are whole on no shard" in refused.stdout
    assert [node["remote"] for node in regions.far.values()] == ["1", "1"]
    assert regions.promote("--confirm", "--lose-slots").returncode == 0
    regions.lead_from_far("a", "b")
    assert scores(regions.await_maps().client(), keys) == [None if slot_of(key) in MOVING else number
                                                           for number, key in enumerate(keys)]
    resume(regions)
    assert sell(regions["a"], "new", 100) == 100 - len(keys)


@pytest.mark.parametrize("behind", first_is_quick("a", "b"))
def test_stock_that_any_copy_knows_to_be_spent_is_not_sold_again(regions, behind):
    """The copy that is behind still holds stock that has since been recalled, and sold on the other shard."""
    accepted(regions["a"]("COUPON.DEFINE", "c", "STOCK", 1000, "AMOUNT", 1))
    assert sell(regions["a"], "early", 10) == sell(regions["b"], "early", 10) == 10
    ahead, = {"a", "b"} - {behind}
    regions.cut(behind)
    assert sell(regions[ahead], "late", 950) == 950
    accepted(regions["a"]("COUPON.DEFINE", "later", "STOCK", 5, "AMOUNT", 1))
    regions.cut(ahead)
    regions.lose_leaders()
    promoted = regions.promote("--confirm")
    assert promoted.returncode == 0, promoted.stderr
    assert ("has changes of the catalog" in promoted.stdout) == (behind == "a")
    regions.lead_from_far("a")  # and the catalog must do without hearing from b
    eventually(lambda: regions["a"]("COUPON.RESUME", "c") and not regions["a"]("COUPON.INFO", "c")["paused"])
    sold = sum(word_of(reply) is None for reply in regions["a"].leader().resp().pipeline(
        [("COUPON.CLAIM", "c", user) for user in take(regions["a"].keys("alone"), 100)]))
    assert sold <= 30
    regions.lead_from_far("b")
    resume(regions)
    assert sold + sell(regions["b"], "new", 100) + sell(regions["a"], "new", 100) == 30
    assert word_of(regions["b"]("COUPON.CLAIM", "later", next(regions["b"].keys()))) == "PAUSED"


def test_stock_is_exact_once_it_is_reconciled_with_the_old_directories(regions):
    """Far b has heard of claims on a that far a lacks, and the old catalog has not heard of the last claims on b."""
    accepted(regions["a"]("COUPON.DEFINE", "c", "STOCK", 1000, "AMOUNT", 1))
    assert sell(regions["a"], "early", 10) == sell(regions["b"], "early", 10) == 10
    regions.cut("a")
    assert sell(regions["a"], "late", 400) == 400
    eventually(lambda: regions["b"]("COUPON.INFO", "c")["issued"] == 420)
    regions.cut("b")
    old = [word for node in regions.nodes() for word in ("--dir", node.dir)]
    regions["a"].leader().kill()
    assert sell(regions["b"], "last", 50) == 50
    regions.lose_leaders()
    assert regions.promote("--confirm").returncode == 0
    regions.lead_from_far("a", "b")
    eventually(lambda: [shard("COUPON.INFO", "c")["issued"] for shard in regions] == [20, 20])
    assert json.loads(hotshelf("export", "coupons", "--format", "jsonl", *old).stdout)["issued"] == 470
    eventually(lambda: regions["a"]("COUPON.STOCK", "c", 1000 - (470 - 20)) == "OK")
    resume(regions)
    assert sell(regions["b"], "new", 600) == 1000 - 470


@pytest.mark.thorough
def test_grants_that_a_move_has_saved_count_though_no_copy_has_their_claims(regions):
    accepted(regions["a"]("COUPON.DEFINE", "c", "STOCK", 100, "AMOUNT", 1))
    assert sell(regions["a"], "early", 10) == sell(regions["b"], "early", 10) == 10
    regions.cut("a")
    moving, staying = take(keys_in(MOVING, "late"), 50), take(keys_in(range(MOVING[0]), "late"), 5)
    for user in moving + staying:
        eventually(lambda user=user: word_of(regions["a"]("COUPON.CLAIM", "c", user)) is None)
    regions.move(*MOVE)
    regions.cut("b")
    regions.lose_leaders()
    assert regions.promote("--confirm").returncode == 0
    regions.lead_from_far("a", "b")
    eventually(lambda: [shard("COUPON.INFO", "c")["issued"] for shard in regions] == [70, 70])
    eventually(lambda: regions["a"]("COUPON.STOCK", "c", 100 - len(staying)) == "OK")
    resume(regions.await_maps())
    assert sell(regions["b"], "new", 100) == 25
    regions.move(MOVING[0], SLOTS - 1, "b", "a")  # which would be refused if a got more grants than the stock


@pytest.mark.thorough
def test_a_region_is_read_and_promoted_over_tls_and_only_by_an_administrator(directory, authority, monkeypatch):
    rights = {"node": ["shard"], "root": ["admin"], "app": ["zset:read"]}
    tokens = {name: add_tenant(directory / "tenants", name, *rights[name]) for name in rights}
    monkeypatch.setenv("HOTSHELF_TOKEN", tokens["node"])

    def run(tenant, *words, **options):
        return hotshelf(*words, "--port", regions.far["a"].port, "--cacert", authority.cert, "--tenant", tenant,
                        env=os.environ | {"HOTSHELF_TOKEN": tokens[tenant]}, **options)

    with Regions(directory, "--tenants", directory / "tenants", "--follow-as", "node", "--tls-ca-cert-file",
                 authority.cert, *authority.issue("node").for_server,
                 login=("root", tokens["root"]), tls=authority.context()) as regions:
        keys = fill(regions.start())
        read = run("app", "call", input="".join(f"ZSCORE {key} m\n" for key in keys) + "DBSIZE\n")
        assert list(map(float, read.stdout.split())) == [*range(len(keys)), len(keys)], read.stderr
        cut_source_first(regions)
        regions.lose_leaders()
        for tenant in "app", "node":
            refused = run(tenant, "cluster", "promote", "--confirm")
            assert refused.returncode == 1 and "NOPERM" in refused.stderr
        assert [node["remote"] for node in regions.far.values()] == ["1", "1"]
        promoted = run("root", "cluster", "promote", "--confirm")
        assert promoted.returncode == 0, promoted.stderr
        regions.lead_from_far("a", "b", with_followers=True)
        assert scores(regions.await_maps().client(), keys) == list(range(len(keys)))
        resume(regions)
        assert sell(regions["b"], "new", 100) == 100 - len(keys)


@pytest.mark.thorough
def test_a_promotion_is_not_called_finished_while_a_shard_has_yet_to_hear_that(regions):
    """Once another has founded the new cluster, the region has no map by which to find that shard."""
    far_a, far_b = regions.far.values()
    regions.lose_leaders()
    accepted([far_a("REGION.PROMOTE", "CONFIRM"), far_b("REGION.PROMOTE", "CONFIRM"),
              far_a("REGION.PROMOTE", "SETTLED")])
    far_b.stop()
    early = regions.promote("--confirm")
    assert early.returncode == 1 and "Restart these" not in early.stdout and "does not answer" in early.stderr
    far_a.stop()
    far_a.start()
    far_b.start()
    eventually(lambda: regions.promote("--confirm").returncode == 0)
    regions.lead_from_far("a", "b")


@pytest.mark.thorough
def test_a_promotion_needs_every_shard_and_can_be_interrupted(regions):
    keys, (far_a, far_b) = fill(regions), regions.far.values()
    assert "stop the old cluster first" in regions.promote("--confirm").stderr
    assert "not a remote follower" in hotshelf("cluster", "promote", "--port", regions["a"].leader().port).stderr
    assert word_of(regions["a"]("SHARD.SETTLE", bytes(2048), 0, 0, 0, 0)) == "CONFLICT"
    regions.lose_leaders()
    far_b.stop()
    assert "no node of shard b answers" in regions.promote("--confirm").stderr and far_a["remote"] == "1"

    assert far_b.start()("REGION.PROMOTE", "CONFIRM")["promoted"] == 1
    assert word_of(far_b("ZADD", next(keys_in(range(8192, SLOTS))), 1, "m")) == "CLUSTERDOWN"
    assert word_of(far_b("SHARD.SETTLE", b"short", 0, 0, 0, 0)) == "INVALID"
    far_b.kill()
    early = hotshelf("serve", "--dir", far_b.dir, "--port", 0, *regions.far_flags, "--shard", "b")
    assert early.returncode == 1 and "may yet disagree with the other shards" in early.stderr
    far_b.start()
    eventually(lambda: regions.promote("--confirm").returncode == 0)
    assert regions.promote("--confirm").returncode == 0

    regions.lead_from_far("a", "b", with_followers=True)
    resume(regions.await_maps())
    assert sell(regions["b"], "new", 100) == 100 - len(keys)
