"""A certificate authority for a test, by the openssl program."""
import ssl
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

HOSTS = "IP:127.0.0.1,IP:127.0.0.2,DNS:localhost"
SETTINGS = """[ca]
default_ca = own
[own]
database = index
new_certs_dir = .
rand_serial = yes
default_md = sha256
unique_subject = no
copy_extensions = copy
policy = any
[any]
organizationName = optional
commonName = optional
"""


@dataclass
class Certificate:
    cert: Path
    key: Path

    @property
    def for_server(self):
        return "--tls-cert-file", self.cert, "--tls-key-file", self.key

    @property
    def for_client(self):
        return "--cert", self.cert, "--key", self.key

    def take_from(self, other):
        self.cert.write_bytes(other.cert.read_bytes())
        self.key.write_bytes(other.key.read_bytes())


class Authority:
    def __init__(self, directory):
        self.dir = directory
        self.cert = directory / "ca.pem"
        directory.mkdir()
        (directory / "index").touch()
        (directory / "settings").write_text(SETTINGS)
        self.request("ca", "-x509", "-days", "400", "-subj", f"/CN={directory.name}", "-out", self.cert)

    def openssl(self, *words):
        subprocess.run(["openssl", *words], cwd=self.dir, check=True, capture_output=True)

    def request(self, name, *words, kind="ec"):
        curve = ["-pkeyopt", "ec_paramgen_curve:P-256"] * (kind == "ec")
        self.openssl("req", "-newkey", kind, *curve, "-noenc", "-keyout", f"{name}.key", *words)

    def issue(self, name, hosts=HOSTS, days=(-1, 90), subject=None, kind="ec"):
        """For servers and clients alike. `days` are those from now on which it starts and ends."""
        names = ["-addext", f"subjectAltName={hosts}"] * bool(hosts)
        self.request(name, "-subj", subject or f"/CN={name}", *names, "-out", "request", kind=kind)
        start, end = (time.strftime("%Y%m%d%H%M%SZ", time.gmtime(time.time() + day * 86400)) for day in days)
        self.openssl("ca", "-batch", "-notext", "-preserveDN", "-config", "settings", "-cert", "ca.pem", "-keyfile",
                     "ca.key", "-startdate", start, "-enddate", end, "-in", "request", "-out", f"{name}.pem")
        return Certificate(self.dir / f"{name}.pem", self.dir / f"{name}.key")

    def context(self, showing=None):
        context = ssl.create_default_context(cafile=self.cert)
        if showing:
            context.load_cert_chain(showing.cert, showing.key)
        return context
