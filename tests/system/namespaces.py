"""Hosts in network namespaces, on one bridge. The process that makes them must run under ISOLATED."""
import contextlib
import os
import subprocess

from servers import die_with_parent

ISOLATED = ("unshare", "--map-root-user", "--net")
NOBODY = "02:00:00:00:00:ff"
WITH_SBIN = os.environ | {"PATH": os.environ["PATH"] + ":/usr/sbin:/sbin"}


def why_unsupported():
    script = "nsenter --version && ip link add name hub type bridge && ip link add name v0 type veth peer name v1"
    probe = subprocess.run([*ISOLATED, "sh", "-c", script], capture_output=True, text=True, env=WITH_SBIN, check=False)
    return probe.returncode and f"this system allows no network of a test's own: {probe.stderr}"


class Host:
    def __init__(self, number, wrapper=()):
        self.ip, self.mac = f"10.77.0.{number}", f"02:00:00:00:00:{number:02x}"
        self.wrapper = wrapper  # runs a program there
        self.unreachable = set()

    def configure(self, *lines):
        subprocess.run([*self.wrapper, "ip", "-batch", "-"], input="\n".join(lines) + "\n", text=True, env=WITH_SBIN,
                       check=True)

    def bring_up(self):
        self.configure(f"link set dev eth0 address {self.mac} up", f"address add {self.ip}/24 dev eth0",
                       "link set dev lo up")

    def lose(self, hosts):
        """Its frames for those, and only those, go to an address that nobody has. So no sender is told of a loss."""
        if changed := hosts ^ self.unreachable:
            self.configure(*(f"neighbor replace {host.ip} lladdr {NOBODY if host in hosts else host.mac} dev eth0"
                             for host in changed))
        self.unreachable = hosts


class Bridge(contextlib.ExitStack):
    """`own` is the host of this process."""

    def __init__(self):
        super().__init__()
        self.own = Host(1)
        self.own.configure("link add name eth0 type bridge")
        self.own.bring_up()
        self.hosts, self.cuts = [self.own], []

    def add_host(self):
        holder = self.enter_context(subprocess.Popen(["unshare", "--net", "sh", "-c", "echo && exec sleep infinity"],
                                                     stdout=subprocess.PIPE, preexec_fn=die_with_parent))
        self.callback(holder.kill)
        assert holder.stdout.readline()
        number = len(self.hosts) + 1
        self.own.configure(f"link add name veth{number} type veth peer name eth0 netns {holder.pid}",
                           f"link set dev veth{number} master eth0 up")
        self.hosts.append(Host(number, ("nsenter", f"--net=/proc/{holder.pid}/ns/net")))
        self.hosts[-1].bring_up()
        return self.hosts[-1]

    def cut(self, some, others):
        """Returns what mends it. Cuts may overlap."""
        pairs = {pair for one in some for other in others if one is not other for pair in [(one, other), (other, one)]}
        self.cuts.append(pairs)
        self.apply_cuts()

        def mend():
            self.cuts.remove(pairs)
            self.apply_cuts()
        return mend

    def apply_cuts(self):
        for host in self.hosts:
            host.lose({other for pairs in self.cuts for one, other in pairs if one is host})
