"""A signer on real TLS on loopback, with certificates that are made at run time."""

import datetime
import ipaddress
import socket
import ssl
import subprocess
import sys
from contextlib import closing
from http.client import HTTPSConnection
from urllib.parse import urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from hushtrail.home.config import load_config
from hushtrail.home.tokens import Tokens
from tests.support.sandbox import Sandbox

PEM = serialization.Encoding.PEM


class Authority:
    def __init__(self, folder, name="ca"):
        self._folder, self._name, self._key = folder, name, ec.generate_private_key(ec.SECP256R1())
        self.path = folder / f"{name}.pem"
        is_ca = x509.BasicConstraints(ca=True, path_length=None)
        self.path.write_bytes(self._sign(name, self._key, is_ca, 3600))

    def issue(self, name, *alternative_names, seconds=3600):
        """Return a file that holds a certificate and its key."""
        key = ec.generate_private_key(ec.SECP256R1())
        names = x509.SubjectAlternativeName(alternative_names or [x509.DNSName("other.test")])
        form = PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        path = self._folder / f"{self._name}-{name}.pem"
        path.write_bytes(self._sign(name, key, names, seconds) + key.private_bytes(*form))
        return path

    def _sign(self, name, key, extension, seconds):
        now = datetime.datetime.now(datetime.UTC)
        builder = x509.CertificateBuilder(
            issuer_name=x509.Name.from_rfc4514_string(f"CN={self._name}"),
            subject_name=x509.Name.from_rfc4514_string(f"CN={name}"),
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now - datetime.timedelta(hours=1),
            not_valid_after=now + datetime.timedelta(seconds=seconds),
        )
        signed = builder.add_extension(extension, critical=False).sign(self._key, hashes.SHA256())
        return signed.public_bytes(PEM)


class Company(Sandbox):
    """The signer's machine."""

    def __init__(self, folder, ca=None):
        super().__init__(folder)
        self.ca = ca or Authority(folder)
        self.cert = self.ca.issue("signer", x509.IPAddress(ipaddress.ip_address("127.0.0.1")))
        self.log = folder / "signer.log"
        self.address, self.process = "https://127.0.0.1:0", None
        self.set_up()

    @property
    def port(self):
        return urlsplit(self.address).port

    def set_up(self, more=""):
        self.configure(self.settings(more))

    def settings(self, more=""):
        return (
            f"tls:\n  cert: {self.cert}\n  client_ca: {self.ca.path}\n  clients:\n"
            "    auditor: {tenant: acme, grants: [runs_read]}\n"
            f"    '*.build.test': {{tenant: acme}}\n{more}"
        )

    def launch(self):
        """Start it, on the port that it had before."""
        command = [sys.executable, "-m", "hushtrail", "signer", "serve"]
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [*command, "--listen", f"127.0.0.1:{self.port}"],
                env=self.env,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )

    def start(self):
        self.launch()
        line = self.process.stdout.readline()
        assert "ready" in line, self.log.read_text()
        self.address = line.split()[-1]
        return self

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.communicate()
            self.process = None

    def restart(self, more=None):
        self.kill()
        if more is not None:
            self.set_up(more)
        self.start()

    @property
    def tokens(self):
        return Tokens(load_config(self.home, dev=False).tokens)

    def token(self, name="alice", tenant="acme", *grants):
        return self.tokens.create(name, tenant, list(grants))[0]

    def access(self, token=""):
        """The environment of a machine that records here."""
        return {
            "HUSHTRAIL_SIGNER": self.address,
            "HUSHTRAIL_SIGNER_CA": str(self.ca.path),
            "HUSHTRAIL_SIGNER_TOKEN": token,
        }

    def runs(self):
        """Those of agents, without the signer's own."""
        return [run for run in self.json("runs") if run["origin"] != "signer"]

    def own(self, of):
        """The data of these events in the signer's own runs."""
        own = [run["run_id"] for run in self.json("runs") if run["origin"] == "signer"]
        return [data for run_id in own for data in self.events(run_id, of)]

    def enrol(self, laptop, token):
        """Join, and keep no variable."""
        return laptop.cli("join", self.address, "--ca", self.ca.path, stdin=f"{token}\r\n")

    def _context(self):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(self.ca.path)
        return context

    def ask(self, method, path, body=None, token=None):
        """Return the status, the body and the headers."""
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        with closing(HTTPSConnection("127.0.0.1", self.port, context=self._context())) as http:
            http.request(method, path, body, headers)
            response = http.getresponse()
            return response.status, response.read(), response.headers

    def dial(self):
        plain = socket.create_connection(("127.0.0.1", self.port), timeout=30)
        return self._context().wrap_socket(plain, server_hostname="127.0.0.1")

    def metrics(self):
        lines = self.ask("GET", "/metrics")[1].decode().splitlines()
        return {line.split()[0]: float(line.split()[1]) for line in lines if line[0] != "#"}

    def calls(self):
        """How many calls it has answered, other than those that keep a connection warm."""
        counts = self.metrics().items()
        others = ("metrics", "healthz", "LogSize", "SignPolicy", "ProveKey")
        counts = [(name, count) for name, count in counts if "requests_total" in name]
        return sum(count for name, count in counts if not any(word in name for word in others))
