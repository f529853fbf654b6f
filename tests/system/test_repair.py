"""A node with damaged files fetches the data again, but only from a leader that provably has it all."""
import shutil
import subprocess

import pytest
from nodes import Cluster, expect_same_data, pair
from servers import eventually, hotshelf, overwrite
from test_events_on_disk import SMALL, expect_events, files, hold


def add(leader, *names):
    for name in names:
        assert eventually(lambda name=name: leader("ZADD", "z", 1, name) == 1)


def data_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()
            if path.name.startswith(("log-", "checkpoint", "witness"))}


def newest_log(node):
    return max(path for path in node.dir.glob("log-*") if b"HSLG" in path.read_bytes())


def damage_log(node):
    log = newest_log(node)
    overwrite(log, log.read_bytes().index(b"needle"), b"N")


DAMAGE = {
    "checkpoint": lambda node: overwrite(node.dir / "checkpoint", 4200, b"\xff\xff"),
    "checkpoint header": lambda node: overwrite(node.dir / "checkpoint", 0, bytes(4096)),
    "no checkpoint": lambda node: (node.dir / "checkpoint").unlink(),
    "log": damage_log,
    "no log": lambda node: newest_log(node).unlink(),
}


def fill(leader, *others):
    """Leaves each with a checkpoint, and with log after it."""
    add(leader, "first")
    for node in leader, *others:
        assert (node if node is leader else node.await_following(leader))("SAVE") == "OK"
    add(leader, "needle", "last")
    for node in others:
        node.await_following(leader)


def crash_and_damage(node, how="log"):
    position = int(node["position"])
    eventually(lambda: int.from_bytes((node.dir / "witness").read_bytes()[32:40], "little") >= position)
    node.kill()
    DAMAGE[how](node)
    assert hotshelf("check", "--dir", node.dir).returncode == 1
    return data_files(node.dir)


def expect_no_repair(node, damaged, *flags, because):
    node.flags = flags or node.flags
    result = subprocess.run(list(map(str, node.command())), capture_output=True, text=True, timeout=60, check=False)
    assert result.returncode == 1 and because in result.stderr, result.stderr
    assert data_files(node.dir) == damaged and not list(node.dir.glob("damaged*"))
    for name in damaged:  # so that the last check passes
        (node.dir / name).unlink()
    return result.stderr


@pytest.mark.parametrize("how", DAMAGE)
def test_a_follower_sets_its_files_aside_and_fetches_the_data(node, how):
    leader, follower = pair(node)
    fill(leader, follower)
    old_id = follower["node"]
    damaged = crash_and_damage(follower, how)
    follower.start().await_following(leader)
    assert follower("ZRANGE", "z", 0, -1) == ["first", "last", "needle"] and follower["node"] != old_id
    assert data_files(follower.dir / "damaged-1") == damaged and "damaged-1" in follower.said()
    add(leader, "after")
    expect_same_data(leader, follower)


def test_a_follower_that_has_lost_a_file_of_events_gets_them_back(node):
    leader, follower = pair(node, *SMALL)
    hold(leader, 3000)
    follower.await_following(leader).stop()
    files(follower)[0].unlink()
    expect_events(follower.start().await_following(leader).binary(), 1, 3000)


def test_the_leader_need_not_have_log_from_so_far_back(node):
    leader, follower = pair(node)
    node("c", "--follow", leader.address).await_following(leader)
    fill(leader, follower)
    crash_and_damage(follower)
    for name in "xyz":
        add(leader, name)
        assert leader("SAVE") == "OK"
    assert follower.start().await_following(leader)("ZCARD", "z") == 6


@pytest.mark.heavy
@pytest.mark.parametrize("victim", ["leader", "listed follower"])
def test_a_node_of_a_cluster_is_repaired(directory, victim):
    with Cluster(directory) as cluster:
        leader, listed, other = cluster.start().await_whole()
        fill(leader, listed, other)
        node = leader if victim == "leader" else listed
        damaged = crash_and_damage(node)
        node.start()
        leader, *followers = cluster.await_whole()
        assert node in followers and data_files(node.dir / "damaged-1") == damaged
        add(leader, "after")
        assert node.await_following(leader)("ZCARD", "z") == 4


@pytest.mark.heavy
def test_a_batch_that_no_follower_ever_had_does_not_stand_in_the_way(directory):
    with Cluster(directory) as cluster:
        leader, listed, other = cluster.start().await_whole()
        fill(leader, listed, other)
        subprocess.run(["kill", "-STOP", str(leader.relay_pid())], check=True)
        leader.resp().send(("ZADD", "z", 1, "in doubt"))
        eventually(lambda: b"in doubt" in newest_log(leader).read_bytes())
        crash_and_damage(leader)
        leader.start().await_following(cluster.leader([listed]))
        assert leader("ZRANGE", "z", 0, -1) == ["first", "last", "needle"]


def test_an_old_leader_is_repaired_after_a_promotion_by_hand(node):
    old, new = pair(node)
    fill(old, new)
    crash_and_damage(old)
    assert new("REPLICAOF", "NO", "ONE") == "OK"
    old.start("--follow", new.address)
    expect_same_data(new, old)


def test_nothing_is_touched_if_the_promoted_node_lacks_a_write(node):
    old, ahead = pair(node)
    behind = node("c", "--follow", old.address)
    fill(old, ahead, behind)
    behind.stop()
    add(old, "only on two")
    damaged = crash_and_damage(ahead.await_following(old))
    old.kill()
    assert behind.start()("REPLICAOF", "NO", "ONE") == "OK"
    expect_no_repair(ahead, damaged, "--follow", behind.address, because="may lack batch")


def test_nothing_is_touched_if_the_leader_was_restored_or_is_another(node, directory):
    leader, follower = pair(node)
    fill(leader, follower)
    assert hotshelf("backup", "--dir", leader.dir, "--to", directory / "restored").returncode == 0
    add(leader, "after the backup")
    damaged = crash_and_damage(follower.await_following(leader))
    leader.kill()
    for name, because in ("restored", "may lack batch"), ("stranger", "its history is another"):
        for file, data in damaged.items():
            (follower.dir / file).write_bytes(data)
        expect_no_repair(follower, damaged, "--follow", node(name).address, because=because)


def test_nothing_is_touched_if_a_restored_leader_has_moved_far_ahead(node, directory):
    leader, follower = pair(node)
    fill(leader, follower)
    assert hotshelf("backup", "--dir", leader.dir, "--to", directory / "restored").returncode == 0
    add(leader, "after the backup")
    damaged = crash_and_damage(follower.await_following(leader))
    leader.kill()
    restored = node("restored")
    node("c", "--follow", restored.address)
    for name in "xyz":
        add(restored, name)
        assert restored("SAVE") == "OK"
    expect_no_repair(follower, damaged, "--follow", restored.address, because="may lack batch")


@pytest.mark.heavy
def test_nothing_is_touched_with_no_leader_to_ask(node):
    leader, follower = pair(node)
    fill(leader, follower)
    damaged = crash_and_damage(follower)
    said = expect_no_repair(leader, crash_and_damage(leader), because="is damaged or missing")
    assert "peer" not in said
    expect_no_repair(follower, damaged, because="cannot be repaired from a peer")


def test_a_move_that_was_cut_short_is_finished(node):
    """What is left would pass for an intact, shorter log, under the id of a node that has everything."""
    leader, follower = pair(node)
    fill(leader, follower)
    old_id = follower["node"]
    follower.kill()
    files = data_files(follower.dir)
    (follower.dir / "damaged.new").mkdir()
    for path in follower.dir / "witness", follower.dir / "checkpoint", newest_log(follower):
        shutil.move(path, follower.dir / "damaged.new")
    follower.start().await_following(leader)
    assert data_files(follower.dir / "damaged-1") == files and follower["node"] != old_id


def test_it_stops_setting_files_aside_after_five_times(node):
    leader, follower = pair(node)
    fill(leader, follower)
    damaged = crash_and_damage(follower)
    for number in range(1, 6):
        (follower.dir / f"damaged-{number}").mkdir()
    result = hotshelf(*follower.command()[1:])
    assert result.returncode == 1 and "5 times already" in result.stderr and data_files(follower.dir) == damaged
    (follower.dir / "damaged-2").rmdir()
    follower.start().await_following(leader)
    assert data_files(follower.dir / "damaged-2") == damaged
