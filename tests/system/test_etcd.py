"""What a cluster does when etcd loses a member or its quorum, or raises an alarm; with two releases of etcd."""
import shutil
import time

import pytest
from marks import first_is_quick
from nodes import CURRENT_ETCD, Cluster, word_of
from servers import eventually

RELEASES = {"debian": "etcd", "current": CURRENT_ETCD}


def write_for(seconds, leader):
    """Returns the refusals."""
    client, end = leader.resp(), time.monotonic() + seconds
    replies = []
    while time.monotonic() < end:
        replies.append(client("ZINCRBY", "count", 1, "x"))
        time.sleep(0.01)
    return [reply for reply in replies if word_of(reply)]


@pytest.mark.parametrize(
    "release, level", first_is_quick(("debian", "replica"), ("current", "replica"), ("current", "disk"))
)
def test_losing_any_one_member_refuses_no_write(directory, release, level):
    """Under `replica` etcd's election may outlast the lease. Under `disk` the lease is the only fence."""
    flags = ["--ack", "disk", "--lease", "6s"] * (level == "disk")
    etcd = {"etcd_program": RELEASES[release], "etcd_flags": ["--election-timeout", "2000"] * (level == "replica")}
    with Cluster(directory, *flags, etcd_members=3, **etcd) as cluster:
        leader = cluster.start().await_whole()[0]
        for fault, choose in [
            ("freeze", cluster.etcd.leader),
            ("kill", cluster.etcd.leader),
            ("freeze", cluster.etcd.follower),
        ]:
            member = choose()
            getattr(member, fault)()
            assert write_for(5, leader) == []
            eventually(lambda: leader["cluster_error"] == "")
            member.thaw() if fault == "freeze" else member.start()
            assert write_for(1, leader) == []


@pytest.mark.parametrize("level", ["replica", "disk"])
def test_without_etcd_only_a_leader_that_waits_for_its_follower_goes_on_writing(directory, level):
    with Cluster(directory, "--ack", level, "--lease", "2s") as cluster:
        leader, *followers = cluster.start().await_whole()
        cluster.etcd.freeze()
        time.sleep(2)
        assert word_of(leader("ZADD", "z", 1, "a")) == {"replica": None, "disk": "READONLY"}[level]
        for node in leader, *followers:
            reader = node.resp()
            assert reader("MAXSTALENESS", "1s") == "OK"
            eventually(lambda reader=reader: reader("ZCARD", "z") == (level == "replica"))
        eventually(lambda: "cannot reach etcd" in leader["cluster_error"])
        if level == "replica":
            assert "goes on leading" in leader("FAILOVER").message and leader("ZADD", "z", 2, "b") == 1


def test_nobody_founds_the_cluster_anew_while_its_leader_writes_on_without_etcd(directory):
    with Cluster(directory) as cluster:
        leader, *followers = cluster.start().await_whole()
        cluster.etcd.kill()
        shutil.rmtree(cluster.etcd.dir)
        cluster.network.cut_off.add(("etcd", leader.port))
        cluster.etcd.start().leader()
        assert write_for(4, leader) == [] and [node["role"] for node in followers] == ["slave"] * 2
        count = leader("ZSCORE", "count", "x")
        epoch = int(leader["epoch"])
        cluster.network.cut_off.clear()
        eventually(lambda: int(cluster.leader()["epoch"]) > epoch)
        assert cluster.await_whole()[0]("ZSCORE", "count", "x") == count


def test_the_lease_is_the_one_that_etcd_grants(directory):
    """With so long an election, etcd grants no lease under 5 s."""
    with Cluster(directory, "--ack", "disk", etcd_flags=["--election-timeout", "3000"]) as cluster:
        leader = cluster.start().await_whole()[0]
        assert leader["cluster_lease_ms"] == "5000"
        leader.stop()
        leader.start(*leader.flags, "--lease", "9s")
        eventually(lambda: leader["cluster_lease_ms"] == "9000")


@pytest.mark.parametrize("release", RELEASES)
def test_an_alarm_shows_and_errors_have_etcds_own_words(directory, watch, release):
    with Cluster(directory, etcd_program=RELEASES[release]) as cluster:
        leader, _, other = cluster.start().await_whole()
        (member,) = cluster.etcd.members
        assert leader["cluster_alarm"] == ""
        alarm = {"alarm": "NOSPACE", "memberID": member.status()["header"]["member_id"]}
        member.call("maintenance/alarm", action="ACTIVATE", **alarm)
        eventually(lambda: leader["cluster_alarm"] == "NOSPACE")
        assert "no failover" in leader["cluster_error"] and leader("ZADD", "z", 1, "a") == 1
        assert "goes on leading" in leader("FAILOVER").message and leader["role"] == "master"
        console = watch(leader)
        eventually(lambda: console.metrics()["etcd_alarm"] == 1)
        other.restart()
        eventually(lambda: other["cluster_alarm"] == "NOSPACE" and "database space exceeded" in other["cluster_error"])
        member.call("maintenance/alarm", action="DEACTIVATE", **alarm)
        eventually(lambda: all(node["cluster_alarm"] == node["cluster_error"] == "" for node in cluster.nodes))
