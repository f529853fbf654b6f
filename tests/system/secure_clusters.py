"""A cluster with TLS and a login on every link, and a capture of what crosses its ports."""
import contextlib
import os
import signal
import subprocess

import pytest
from certificates import Authority
from nodes import Cluster
from servers import add_tenant, die_with_parent

TENANT = "dispatcher"
ETCD_USER, ETCD_PASSWORD = "hotshelf-node", "correct horse battery"


class SecureCluster(Cluster):
    """It puts the secrets in the environment, by pytest's `monkeypatch`."""

    def __init__(self, directory, monkeypatch, *flags, etcd_flags=(), **options):
        self.authority = authority = Authority(directory / "authority")
        self.certificate = authority.issue("node")
        # etcd's gateway refuses a client certificate that has a common name.
        member, self.for_etcd = (authority.issue(name, subject="/O=shop") for name in ("member", "for-etcd"))
        self.token = add_tenant(directory / "tenants", TENANT, "admin")
        monkeypatch.setenv("HOTSHELF_TOKEN", self.token)
        monkeypatch.setenv("HOTSHELF_ETCD_PASSWORD", ETCD_PASSWORD)
        self.etcd_tls = authority.context(self.for_etcd)
        self.client_flags = "--cacert", authority.cert, "--tenant", TENANT
        for prefix in "--", "--peer-":
            etcd_flags = [*etcd_flags, f"{prefix}cert-file", member.cert, f"{prefix}key-file", member.key,
                          f"{prefix}trusted-ca-file", authority.cert, f"{prefix}client-cert-auth"]
        super().__init__(
            directory, *self.certificate.for_server, "--tls-ca-cert-file", authority.cert, "--tenants",
            directory / "tenants", "--follow-as", TENANT, "--etcd-cert", self.for_etcd.cert, "--etcd-key",
            self.for_etcd.key, "--etcd-user", ETCD_USER, *flags, etcd_flags=etcd_flags, **options)
        for node in self.nodes:
            node.tls, node.login = authority.context(), (TENANT, self.token)
        self.require_password(self.etcd.leader())

    @staticmethod
    def require_password(etcd):
        """The cluster's user may use only the keys under /hotshelf/."""
        for user, role in ("root", "root"), (ETCD_USER, "nodes"):
            etcd.call("auth/user/add", name=user, password=ETCD_PASSWORD)
            etcd.call("auth/role/add", name=role)
            etcd.call("auth/user/grant", user=user, role=role)
        etcd.call("auth/role/grant", name="nodes",
                  perm={"permType": "READWRITE", "key": "L2hvdHNoZWxmLw==", "range_end": "L2hvdHNoZWxmMA=="})
        etcd.call("auth/enable")


def ports_of(cluster):
    return [*(port for node in cluster.nodes for port in (node.port, node.relay_port)), *cluster.proxy_ports,
            *(port.number for member in cluster.etcd.members for port in member.ports)]


@contextlib.contextmanager
def capturing(ports, path):
    """Writes the packets to and from those loopback ports to a file."""
    if os.geteuid() != 0:
        pytest.skip("only root may capture packets")
    words = ["tcpdump", "-i", "lo", "-n", "-U", "--immediate-mode", "-B", "32768", "-Z", "root", "-w", path,
             f"tcp and ({' or '.join(f'port {port}' for port in ports)})"]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True, preexec_fn=die_with_parent) as process:
        try:
            assert "listening on" in (line := process.stderr.readline()), line
            yield
        finally:
            process.send_signal(signal.SIGINT)
            print(*process.communicate()[1].splitlines(), sep="; ")
