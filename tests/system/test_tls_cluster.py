"""TLS between nodes, and to etcd. test_failover.py has a whole cluster with it, under faults."""
import os
import re
import select
import signal
import subprocess

import pytest
from binary_client import connect
from certificates import Authority
from marks import first_is_quick
from nodes import CURRENT_ETCD, Node, expect_same_data
from secure_clusters import SecureCluster
from servers import eventually


@pytest.fixture
def secure(start, authority):
    def start_secure(name, *flags, issuer=authority, trusted=authority, **options):
        certificate = issuer.issue(name, **options)
        node = start(*certificate.for_server, "--tls-ca-cert-file", trusted.cert, *flags, kind=Node, name=name)
        node.tls, node.certificate = issuer.context(authority.issue("tester")), certificate
        return node
    return start_secure


def test_a_follower_fetches_a_checkpoint_and_streams(secure):
    leader = secure("a", "--ack", "disk", "--tls-auth-clients", "yes")
    for first in range(0, 60000, 1000):
        assert leader("ZADD", "z", *(word for n in range(first, first + 1000) for word in (n, f"m{n}"))) == 1000
        assert first % 20000 or leader("SAVE") == "OK"
    follower = secure("b", "--follow", f"localhost:{leader.port}", "--ack", "disk").await_following(leader)
    assert int(re.search(r"loading (\d+) bytes of checkpoint", follower.said())[1]) > 300000
    follower.freeze()
    for score in range(40):
        assert leader("ZADD", "big", "CH", *(word for n in range(500) for word in (score, f"{n:500}"))) == 500
    follower.thaw()
    expect_same_data(leader, follower)


def test_a_follower_says_why_it_cannot_follow(secure, node, directory):
    leader, plain = secure("a", "--tls-auth-clients", "yes", hosts="IP:127.0.0.1"), node("plain")
    stranger = Authority(directory / "stranger")
    for port in leader.relay_port, leader.port:
        node(f"clear{port}", "--follow", f"127.0.0.1:{port}").await_error("this port speaks only TLS")
    secure("b", "--follow", f"127.0.0.1:{plain.port}").await_error("the server speaks clear text")
    secure("c", "--follow", plain.address).await_error("may not speak TLS")
    secure("d", "--follow", f"localhost:{leader.relay_port}").await_error("hostname mismatch")
    secure("e", "--follow", leader.address, trusted=stranger).await_error("the server's certificate is refused")
    secure("f", "--follow", leader.address, issuer=stranger).await_error("does not trust the authority")
    eventually(lambda: "on the relay's port: the client's certificate is refused" in leader.said())


def test_silent_connections_do_not_keep_a_follower_from_the_relay(secure):
    leader = secure("a")
    silent = [connect(leader.relay_port) for _ in range(100)]
    try:
        follower = secure("b", "--follow", leader.address)
        while follower["master_link_status"] != "up":
            for place in (silent.index(each) for each in select.select(silent, [], [], 0.01)[0]):
                silent[place].close()
                silent[place] = connect(leader.relay_port)
        assert "closed the connection" not in follower.said()
    finally:
        for each in silent:
            each.close()


def test_the_relay_takes_a_new_certificate_and_keeps_its_followers(secure, authority):
    def name_shown():
        words = ["openssl", "s_client", "-connect", leader.address]
        return subprocess.run(words, input="", capture_output=True, text=True, check=False).stdout

    leader = secure("a")
    follower = secure("b", "--follow", leader.address).await_following(leader)
    leader.certificate.take_from(authority.issue("renewed"))
    leader.signal_and_await(signal.SIGHUP, "reloaded the certificate")
    assert "CN = renewed" in name_shown() and leader("ZADD", "z", 1, "a") == 1
    assert follower.said().count("following ") == 1
    leader.certificate.key.write_text("damaged")
    leader.signal_and_await(signal.SIGHUP, "keeping the certificate")
    relay = leader.relay_pid()
    os.kill(relay, signal.SIGKILL)
    eventually(lambda: leader.relay_pid() != relay and leader("ZADD", "z", 1, "b") == 1)
    assert "CN = renewed" in name_shown()


@pytest.mark.heavy
@pytest.mark.parametrize("program", first_is_quick("etcd", CURRENT_ETCD))
def test_etcd_s_password_and_certificates(directory, monkeypatch, program):
    with SecureCluster(directory, monkeypatch, etcd_program=program) as cluster:
        leader, _, other = cluster.start().await_whole()
        cluster.etcd.kill().start()  # which forgets its tokens
        cluster.for_etcd.key.rename(kept := directory / "key")
        leader.signal_and_await(signal.SIGHUP, "keeping the certificates for etcd")
        kept.rename(cluster.for_etcd.key)
        eventually(lambda: cluster.await_whole()[0]["cluster_error"] == "")
        flags, named = other.flags, cluster.authority.issue("named")
        for further, message in [(["--etcd-user", "nobody"], "authentication failed"),
                                 (["--etcd-cacert", Authority(directory / "stranger").cert], "SSL certificate problem"),
                                 (["--etcd-cert", named.cert, "--etcd-key", named.key], "CommonName")]:
            other.stop()
            other.start(*flags, *further)
            eventually(lambda message=message: message in other["cluster_error"])
