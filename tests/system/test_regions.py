"""Remote followers: chains of them, their freshness, and REGION.PROMOTE."""
import contextlib
import re
import shutil
import time

import pytest
from clients import accepted, is_silent
from nodes import PROXY_HOST, Cluster, Lone, Node, digest_of, pair, word_of
from servers import PROJECT, ReservedPort, add_tenant, eventually, hotshelf
from test_events_on_disk import SMALL, expect_events, files, hold
from test_restart_in_place import needs_support, restart

DISK = "--ack", "disk"


def following(*sources):
    return "--remote", "--follow", ",".join(getattr(source, "address", source) for source in sources)


def await_fed(remote, source):
    eventually(lambda: remote["master_link_status"] == "up" and remote["stale"] == "0"
               and remote.position() == source.position()
               and re.search(rf"^remote\d+:.*port={remote.port},state=online", source("INFO"), re.M))
    return remote


@pytest.fixture
def remote(node):
    """Starts a remote follower of that node, and waits until it has caught up."""
    return lambda name, source, *flags: await_fed(node(name, *following(source), *flags), source)


@pytest.fixture
def nobody():
    with ReservedPort() as port:
        yield f"127.0.0.1:{port.number}"


def bounded(node, bound, *command):
    with contextlib.closing(node.connect()) as client:
        return client.pipeline([("MAXSTALENESS", bound), command])[1]


def define_coupons(leader, count):
    client = leader.resp()
    for first in range(0, count, 1000):
        accepted(client.pipeline([("COUPON.DEFINE", f"c{n}", "STOCK", 5, "AMOUNT", 1)
                                  for n in range(first, min(first + 1000, count))]))


def unpaused(node):
    return {coupon["coupon"] for coupon in node("COUPON.LIST") if not coupon["paused"]}


def first_claim(node, coupon):
    """The first reply that is not a request to come back later."""
    def claim():
        reply = node("COUPON.CLAIM", coupon, "late")
        return word_of(reply) != "TRYAGAIN" and reply
    return eventually(claim)


def test_a_chain_serves_reads_and_shows_in_info_and_role(node, remote):
    leader, follower = pair(node)
    near = remote("near", leader)
    far = remote("far", near)
    assert leader("ZADD", "z", 1, "m") == 1
    reader = far.attached()
    eventually(lambda: reader("ZSCORE", "z", "m") == 1 == far("ZSCORE", "z", "m"))
    assert word_of(far("ZADD", "z", 2, "m")) == "READONLY"
    assert [(each["remote"], each["remote_depth"], each["connected_remotes"]) for each in (leader, near, far)] == [
        ("0", None, "1"), ("1", "1", "1"), ("1", "2", "0")]
    assert leader["connected_slaves"] == "1"
    assert {int(port): kind for _, port, _, *kind in leader("ROLE")[2]} == {follower.port: [], near.port: ["remote"]}
    role = far("ROLE")
    assert role[:4] == ["slave", "127.0.0.1", near.port, "connected"] and role[5:] == ["remote"]
    node("ordinary", "--follow", near.address).await_error("feeds only nodes with --remote")


def test_its_acks_count_for_nothing_and_it_gets_only_what_is_committed(node, remote):
    leader, follower = pair(node)
    near, client = remote("near", leader), leader.resp()
    assert client.pipeline([("ZADD", "z", 1, "committed"), ("WAIT", 2, 100)]) == [1, 1]
    assert "no such follower" in leader("FAILOVER", "TO", "127.0.0.1", near.port).message
    follower.freeze()
    client.send(("ZADD", "z", 2, "doubtful"))
    eventually(lambda: any(b"doubtful" in path.read_bytes() for path in leader.dir.glob("log-*")))
    assert is_silent(client) and near("ZRANGE", "z", 0, -1) == ["committed"]
    assert not any(b"doubtful" in path.read_bytes() for path in near.dir.glob("log-*"))
    follower.thaw()
    assert client.receive() == 1
    eventually(lambda: near("ZCARD", "z") == 2)
    follower.stop()
    eventually(lambda: all(word_of(bounded(each, "300ms", "ZCARD", "z")) == "MASTERDOWN" for each in (leader, near)))


@pytest.mark.heavy
def test_a_frozen_one_holds_up_neither_writes_nor_a_failover(node, remote):
    leader, follower = pair(node)
    near = await_fed(node("near", *following(leader, follower)), leader)
    far = remote("far", near)
    near.freeze()
    client = leader.resp()
    for number in range(20):  # more than its socket takes
        assert client("ZADD", f"z{number}", *[word for n in range(1000) for word in (n, f"{n:0400}")]) == 1000
    assert leader("FAILOVER") == "OK" and follower("ZADD", "after", 1, "m") == 1
    leader.stop()
    near.thaw()
    leader.start().await_following(follower)
    assert await_fed(far, await_fed(near, follower))("DBSIZE") == 21
    assert near["source1"] == f"address={follower.address},error=" and not near["source0"].endswith("error=")


def test_staleness_is_passed_down_the_chain(node, remote, network):
    leader = node("a", *DISK)
    assert leader("ZADD", "z", 1, "old") == 1
    near = await_fed(node("near", *following(f"{PROXY_HOST}:{network.proxy(leader.relay_port)}")), leader)
    far = remote("far", near)
    reader = far.attached_early("--max-staleness", "500ms")
    eventually(lambda: reader("ZCARD", "z") == 1)
    network.cut_off.add(near.port)
    assert leader("ZADD", "z", 2, "new") == 1
    time.sleep(0.55)
    assert [word_of(bounded(each, "500ms", "ZCARD", "z")) for each in (near, far)] == ["MASTERDOWN"] * 2
    assert word_of(reader("ZCARD", "z")) == "UNAVAILABLE" and bounded(far, "none", "ZCARD", "z") == 1
    network.cut_off.clear()
    eventually(lambda: reader("ZCARD", "z") == 2 == bounded(far, "500ms", "ZCARD", "z"))


@pytest.mark.heavy
def test_checkpoints_and_events_pass_through_the_chain(node, remote):
    flags = *DISK, *SMALL
    leader = node("a", *flags)
    near = remote("near", leader, *flags)
    far, level = remote("far", near, *flags), node("level", *following(leader), *flags)
    client = leader.resp()
    await_fed(far, await_fed(near, leader)).stop()
    near.stop()
    hold(leader, 3000)
    eventually(lambda: files(leader))
    for member in "ab":
        assert client.pipeline([("ZADD", "saved", 1, member), ("SAVE",)]) == [1, "OK"]
    await_fed(level, leader).stop()
    await_fed(near.start(), leader)  # whose log now has no batch
    await_fed(far.start(), near)
    await_fed(level.start(*following(near), *flags), near)
    assert ["bytes of checkpoint" in each.said().rpartition("ready on")[2] for each in (near, far, level)] == [
        True, True, False]
    assert files(far)
    expect_events(far.binary(), 1, 3000)
    assert leader("ZADD", "z", 1, "m") == 1
    await_fed(far, await_fed(near, leader))
    for each in far, near, leader:
        each.stop()
    assert len({digest_of(each) for each in (far, near, leader)}) == 1


def test_one_that_is_ahead_of_its_source_waits_and_keeps_its_data(node, network):
    leader = node("a", *DISK)
    slow = await_fed(node("slow", *following(f"{PROXY_HOST}:{network.proxy(leader.relay_port)}")), leader)
    ahead = node("ahead", *following(leader))
    network.cut_off.add(slow.port)
    assert leader("ZADD", "z", 1, "m") == 1
    assert await_fed(ahead, leader)("REPLICAOF", "127.0.0.1", slow.relay_port) == "OK"
    assert re.search("behind this one|in touch with one", eventually(lambda: ahead["master_link_error"]))
    network.cut_off.clear()
    assert await_fed(ahead, slow)("ZCARD", "z") == 1 and ahead["remote"] == "1" and "is kept" not in ahead.said()


@pytest.mark.thorough
def test_a_chain_drops_what_a_failover_under_ack_disk_has_lost(node, remote):
    leader, follower = pair(node, *DISK)
    near = node("near", *following(leader, follower), *DISK)
    far = remote("far", await_fed(near, leader), *DISK)
    assert leader("ZADD", "z", 1, "kept") == 1
    follower.await_following(leader).stop()
    assert leader("ZADD", "z", 2, "lost") == 1
    assert await_fed(far, await_fed(near, leader))("ZCARD", "z") == 2
    leader.kill()
    assert follower.start()("REPLICAOF", "NO", "ONE") == "OK" and follower("ZADD", "z", 3, "new") == 1
    assert await_fed(far, await_fed(near, follower))("ZRANGE", "z", 0, -1) == ["kept", "new"]


@pytest.mark.thorough
def test_a_promoted_one_that_founds_a_cluster_still_owes_the_pause(directory, node, remote):
    leader = node("old", *DISK)
    define_coupons(leader, 50)
    near = remote("a", leader)
    leader.stop()
    assert near("REGION.PROMOTE", "CONFIRM")["promoted"] == 1 and near["pausing_coupons"] == "1"
    near.stop()
    with Cluster(directory, "--lease", "2s") as cluster:  # whose first node has that directory
        for each in cluster.nodes[:2]:
            cluster.callback(each.start().finish)
            promoted = cluster.leader()
        assert word_of(first_claim(promoted, "c49")) == "PAUSED" and unpaused(promoted) == set()


@pytest.mark.thorough
def test_a_chain_has_a_limit_and_a_cycle_makes_nobody_fresh(node, remote):
    chain = [node("a", *DISK)]
    for depth in range(4):
        chain.append(remote(f"r{depth}", chain[-1]))
    node("beyond", *following(chain[-1])).await_error("4 links from the leader")
    assert chain[1]("REPLICAOF", "127.0.0.1", chain[2].relay_port) == "OK"
    eventually(lambda: all(each["stale"] == "1" and each["master_link_status"] == "down" for each in chain[1:]))
    assert chain[1]("REPLICAOF", "127.0.0.1", chain[0].port) == "OK"
    await_fed(chain[4], chain[3])


@pytest.mark.thorough
@pytest.mark.parametrize("fault", ["kill", "freeze"])
def test_it_moves_on_after_a_failover_through_etcd_and_is_never_listed(directory, node, remote, fault):
    with Cluster(directory, "--lease", "2s").start() as cluster:
        leader, listed, other = cluster.await_whole()
        near = await_fed(node("near", *following(*cluster.nodes)), leader)
        far = remote("far", near)
        assert leader("ZADD", "z", 1, "before") == 1
        getattr(leader, fault)()
        assert cluster.leader([listed, other]) is listed
        eventually(lambda: listed("ZADD", "z", 2, "after") == 1)
        assert await_fed(far, await_fed(near, listed))("ZRANGE", "z", 0, -1) == ["before", "after"]
        other.kill()
        eventually(lambda: listed["connected_slaves"] == "0")
        assert word_of(listed("ZADD", "z", 3, "alone")) == "TRYAGAIN"
        assert listed["cluster_listed_follower"] != near["node"]


def test_promotion_says_what_is_at_risk_and_pauses_what_has_stock_left(node, remote):
    leader = node("a", *DISK)
    near = remote("near", leader, *DISK)
    far = remote("far", near)
    define_coupons(leader, 100)
    accepted(leader.resp().pipeline([("COUPON.STOCK", "c0", 1), ("COUPON.CLAIM", "c0", "ann"), ("COUPON.DROP", "c1"),
                                     ("COUPON.PAUSE", "c2", "ALL"), ("COUPON.CLAIM", "c3", "ann")]))
    assert "not a remote follower" in leader("REGION.PROMOTE", "CONFIRM").message
    await_fed(far, await_fed(near, leader))
    assert near("REGION.PROMOTE")["linked"] == 1 and near("REPLICAOF", "127.0.0.1", far.relay_port) == "OK"
    lost, lost_by_ms = leader("COUPON.CLAIM", "c3", "bob"), time.time() * 1000
    leader.kill()
    before, risk = near.position(), near("REGION.PROMOTE")
    assert lost_by_ms - 60000 < risk["complete_until"] <= lost_by_ms and risk["last_batch"] == int(before[0])
    assert (risk["promoted"], risk["coupons_at_risk"], risk["stock_at_risk"]) == (0, 97, 97 * 5 - 1)
    assert near.position() == before and near["remote"] == "1"

    done = near("REGION.PROMOTE", "CONFIRM")
    assert (done["promoted"], done["coupons_at_risk"]) == (1, 97) and "COUPON.STOCK" in done["advice"]
    assert unpaused(near) == {"c0"} and near("COUPON.INFO", "c2")["all_paused"] == 1
    assert word_of(near("COUPON.CLAIM", "c3", "cat")) == "PAUSED"
    assert near("COUPON.STOCK", "c3", 4) == "OK" == near("COUPON.RESUME", "c3")
    assert near("COUPON.CLAIM", "c3", "cat")["id"] > lost["id"] + 10**9
    assert unpaused(await_fed(far, near)) == {"c0", "c3"}
    near.restart()  # with its old flags
    assert near["role"] == "master" and unpaused(near) == {"c0", "c3"}


def test_a_pause_that_is_owed_outlasts_a_crash_and_goes_with_a_copy(node, remote, start, directory):
    leader = node("a", *DISK)
    define_coupons(leader, 2000)
    near = remote("near", leader)
    leader.stop()
    assert near("REGION.PROMOTE", "CONFIRM")["promoted"] == 1  # but under --ack replica, with no follower
    assert near["pausing_coupons"] == "1" and len(unpaused(near)) == 2000
    assert hotshelf("backup", "--dir", near.dir, "--to", directory / "copy").returncode == 0
    near.restart()
    follower = node("b", "--follow", near.address)
    for each in near, start(kind=Lone, name="copy"):
        assert word_of(first_claim(each, "c1999")) == "PAUSED" and unpaused(each) == set()
    assert unpaused(follower.await_following(near)) == set() and near["pausing_coupons"] == "0"


@pytest.mark.thorough
@pytest.mark.parametrize("ack", ["disk", "memory"])
def test_a_crash_at_any_moment_of_a_promotion_lets_no_claim_through(node, remote, rng, ack):
    leader = node("a", *DISK)
    define_coupons(leader, 60000)
    remotes = [remote(f"r{number}", leader, "--ack", ack) for number in range(6)]
    leader.stop()
    for number, each in enumerate(remotes):
        each.resp().send(("REGION.PROMOTE", "CONFIRM"))
        if number > 0:
            eventually(lambda each=each: each["role"] == "master")
        time.sleep(rng.uniform(0, 0.01 * number))
        each.restart()
        if each["remote"] == "1":
            assert word_of(each("COUPON.CLAIM", "c59999", "late")) == "READONLY"
            assert each("REGION.PROMOTE", "CONFIRM")["promoted"] == 1
        assert word_of(first_claim(each, "c59999")) == "PAUSED" and unpaused(each.attached()) == set()
        each.stop()


def test_neither_a_command_nor_other_flags_make_it_lead(start, directory, nobody):
    shutil.unpack_archive(PROJECT / "tests" / "formats" / "2-remote.tar.gz", directory / "data")
    near = start("--follow", nobody, kind=Lone)
    for flags in DISK, ("--relay-port", 0), DISK:
        assert near["remote"] == "1" and "use REGION.PROMOTE" in near("REPLICAOF", "NO", "ONE").message
        assert word_of(near("COUPON.CLAIM", "dairy", "bob")) == "READONLY"
        near.stop()
        near.start(*flags)
    near.stop()
    refused = hotshelf("serve", "--dir", near.dir, "--port", 0, "--etcd", nobody, "--cluster", "shop")
    assert refused.returncode == 1 and "is a remote follower's" in refused.stderr
    risk = near.start(*DISK)("REGION.PROMOTE", "CONFIRM")
    assert (risk["complete_until"], risk["coupons_at_risk"], risk["stock_at_risk"]) == (None, 1, 9)
    assert word_of(near("COUPON.CLAIM", "dairy", "bob")) == "PAUSED"


def test_a_stored_directory_that_owes_the_pause_makes_it(start, directory):
    shutil.unpack_archive(PROJECT / "tests" / "formats" / "2-promoted.tar.gz", directory / "data")
    promoted = start(kind=Lone)
    assert word_of(first_claim(promoted, "dairy")) == "PAUSED"


@pytest.mark.parametrize(("flags", "message"), [
    ("--remote", "--remote needs --follow"),
    ("--remote --follow 127.0.0.1:1 --etcd 127.0.0.1:1 --cluster shop", "cannot go with --etcd"),
    ("--follow 127.0.0.1:1,127.0.0.1:2", "several nodes only with --remote"),
    ("--remote --follow 127.0.0.1:1,127.0.0.1:1", "different ones"),
    ("--remote --follow " + ",".join(f"127.0.0.1:{port}" for port in range(1, 10)), "up to 8"),
])
def test_flags_that_cannot_go_together(directory, flags, message):
    result = hotshelf("serve", "--dir", directory / "data", *flags.split())
    assert result.returncode == 2 and message in result.stderr


@pytest.mark.heavy
def test_a_chain_has_tls_and_tenants(directory, start, authority, monkeypatch):
    tenants = directory / "tenants"
    tokens = {name: add_tenant(tenants, name, right)
              for name, right in [("ops", "admin"), ("mirror", "replicate"), ("app", "coupon:write")]}

    def secure(name, *flags):
        made = start(*authority.issue(name).for_server, "--tls-ca-cert-file", authority.cert, "--tenants", tenants,
                     *DISK, *flags, kind=Node, name=name)
        made.tls, made.login = authority.context(), ("ops", tokens["ops"])
        return made

    monkeypatch.setenv("HOTSHELF_TOKEN", tokens["mirror"])
    leader = secure("a")
    near = secure("near", *following(leader), "--follow-as", "mirror")
    far = secure("far", *following(near), "--follow-as", "mirror")
    assert leader("ZADD", "z", 1, "m") == 1 == await_fed(far, await_fed(near, leader))("ZCARD", "z")
    secure("stranger", *following(near)).await_error("it needs --follow-as")
    assert word_of(near.resp(login=("app", tokens["app"]))("REGION.PROMOTE")) == "NOPERM"


@pytest.mark.thorough
def test_restarts_in_place_keep_a_chain_and_a_promotion(node, remote):
    leader, follower = pair(node)
    define_coupons(leader, 3)
    near = await_fed(node("near", *following(leader, follower)), leader)
    far = remote("far", needs_support(near))
    restart(near)
    assert leader("FAILOVER") == "OK" and follower("ZADD", "z", 1, "m") == 1
    assert await_fed(far, await_fed(near, follower))("ZCARD", "z") == 1
    assert near("REGION.PROMOTE", "CONFIRM")["promoted"] == 1
    restart(near)
    node("local", "--follow", near.address)
    assert word_of(first_claim(near, "c2")) == "PAUSED" and near["remote"] == "0"


@pytest.mark.thorough
def test_a_damaged_one_is_repaired_from_a_source_and_stays_remote(node):
    leader, follower = pair(node)
    near = await_fed(node("near", *following(follower, leader)), leader)
    assert leader("ZADD", "z", 1, "m") == 1
    await_fed(near, leader).stop()
    checkpoint = bytearray((near.dir / "checkpoint").read_bytes())
    checkpoint[4200] ^= 1
    (near.dir / "checkpoint").write_bytes(checkpoint)
    assert await_fed(near.start(), leader)("ZCARD", "z") == 1 and (near.dir / "damaged-1").exists()
