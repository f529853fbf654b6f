"""What a node dials beyond loopback needs TLS or --plaintext. Each runs in an isolated network."""
import os
import re
import subprocess
from pathlib import Path

import pytest
from nodes import Lone
from servers import PROGRAM, eventually

ISOLATED = ("unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh")
FAR = "192.0.2.1"
ADVICE = "is beyond loopback, where tokens and data would cross the network in clear text; give --tls-cert-file and " \
         "--tls-key-file, or else --plaintext"


class Isolated(Lone):
    wrapper = ISOLATED

    def link_error(self):
        return re.search(r"master_link_error:(.*)\r", self.local("INFO"))[1]

    def start(self, *flags):
        super().start(*flags)
        self.local = self.attached_early()
        return self

    def attempts(self):
        """How many packets it has sent, or has found no route for."""
        names, values = Path(f"/proc/{self.process.pid}/net/snmp").read_text().splitlines()[:2]
        counts = dict(zip(names.split(), values.split()))
        return int(counts["OutRequests"]) + int(counts["OutNoRoutes"])


@pytest.fixture(autouse=True)
def _needs_namespaces(monkeypatch):
    monkeypatch.setenv("PATH", os.environ["PATH"] + ":/usr/sbin:/sbin")
    monkeypatch.setenv("HOTSHELF_ETCD_PASSWORD", "secret")
    if subprocess.run([*ISOLATED, "true"], check=False).returncode:
        pytest.skip("this system allows no network of a test's own, or has no `ip`")


def refusal(directory, *flags):
    words = [*ISOLATED, PROGRAM, "serve", "--dir", directory / "data", *flags]
    result = subprocess.run(words, capture_output=True, text=True, timeout=60, check=False)
    assert result.returncode == 2 and not (directory / "data").exists()
    return result.stderr


def test_a_leader_beyond_loopback_needs_a_certificate_or_plaintext(start, directory, authority):
    for host in FAR, "[2001:db8::1]", "leader.invalid":
        assert ADVICE in refusal(directory, "--follow", f"{host}:7400")
    for name, flags in ("clear", ["--plaintext"]), ("secure", authority.issue("node").for_server):
        node = start("--follow", f"{FAR}:7400", *flags, kind=Isolated, name=name)
        assert "Network is unreachable" in eventually(node.link_error) and node.attempts() > 0


def test_neither_replicaof_nor_a_stored_leader_gets_round_that(start):
    node = start(kind=Isolated)
    assert ADVICE in node.local("REPLICAOF", FAR, 7400).message
    assert node.local("ROLE")[0] == "master" and node.attempts() == 0
    node.stop()
    assert node.start("--plaintext").local("REPLICAOF", FAR, 7400) == "OK"
    node.stop()
    node.start("--ack", "disk")
    assert ADVICE in eventually(node.link_error) and node.attempts() == 0


def test_the_password_for_etcd_needs_https_or_plaintext(start, directory):
    login = "--cluster", "shop", "--etcd-user", "node"
    said = refusal(directory, "--etcd", f"http://127.0.0.1:2379, HTTP://{FAR}:2379", *login)
    assert FAR in said and "password of --etcd-user" in said and "use https://, or else --plaintext" in said
    for name, flags in [("clear", [f"http://{FAR}:2379", "--plaintext"]), ("secure", [f"{FAR}:2379"]),
                        ("near", ["http://127.0.0.1:2379"])]:
        eventually(start("--etcd", *flags, *login, kind=Isolated, name=name).attempts)
