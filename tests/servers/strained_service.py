"""A `picket proxy` whose outputs can be stalled, and an origin, for faults.py and soak.py.

Run it under tests/isolate. The resolver never answers. The service's clients are told apart by
their loopback addresses.
"""

import hashlib
import json
import os
import resource
import signal
import socket
import subprocess
import threading
import time
import urllib.error
import urllib.request
from contextlib import contextmanager
from pathlib import Path

TOOLS = Path(os.environ["TOOLS"])
ORIGIN = "198.51.100.10"
USUAL, CULPRIT, CAPPED, STRANGER = "127.0.0.1", "127.0.0.2", "127.0.0.3", "127.0.0.4"
PASSWORD = "made-up"


def wait_until(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"never came true: {what}"
        time.sleep(0.02)


def password_hash():
    salt, rounds = bytes(16), 100_000
    digest = hashlib.pbkdf2_hmac("sha256", PASSWORD.encode(), salt, rounds)
    return f"pbkdf2-sha256:{rounds}:{salt.hex()}:{digest.hex()}"


class Reader:
    """Reads a pipe's lines on a thread. It counts them all, and keeps those that `keep` picks."""

    def __init__(self, pipe, keep):
        self.lines, self.count = [], 0
        self.running = threading.Event()
        self.running.set()
        self.thread = threading.Thread(target=self.read, args=(pipe, keep), daemon=True)
        self.thread.start()

    def read(self, pipe, keep):
        for line in pipe:
            self.running.wait()
            if keep(line):
                self.lines.append(line.decode().rstrip("\n"))
            self.count += 1

    @contextmanager
    def paused(self):
        self.running.clear()
        try:
            yield
        finally:
            self.running.set()

    def having(self, part):
        return [line for line in self.lines if part in line]


def is_notable(record):
    """Leaves out the bulk of the records, of which a soak makes millions."""
    return b'"dropped":' in record or b'"action":"accept"' in record


class Service:
    def __init__(self, port=3128, workers=2, open_files=None, **limits):
        self.port, self.metrics_port, self.workers = port, port + 6000, workers
        self.policy_file = Path(f"service-{port}.json")
        clients = [
            {"name": "usual", "sources": [USUAL]},
            {"name": "culprit", "sources": [CULPRIT]},
            {"name": "capped", "sources": [CAPPED], "maxConnections": 2},
            {"name": "guessed", "passwordHash": password_hash()},
            {"name": "keyed", "passwordHash": password_hash()},
        ]
        tls = {"certificate": "proxy.crt", "key": "proxy.key"}
        self.policy = {
            "network": {"allowedDomains": ["origin.test", "unresolved.test", "*.unresolved.test"]},
            "proxy": {"handshakeSeconds": 20, "clients": clients, "tls": tls, **limits},
            "audit": {"file": "/dev/stdout"},
        }
        self.policy_file.write_text(json.dumps(self.policy))
        command = ["picket", "proxy", "-m", "-s", self.policy_file, "--workers", str(workers)]
        command += ["--listen", str(port), "--metrics", str(self.metrics_port)]
        if open_files:
            command = ["prlimit", f"--nofile={open_files}", *command]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self.audit = Reader(self.process.stdout, is_notable)
        self.messages = Reader(self.process.stderr, lambda line: "✗".encode() not in line)

    def __enter__(self):
        def has_started():
            return self.messages.having("listening on") or self.process.poll() is not None

        wait_until(has_started, "the service is ready")
        assert self.process.poll() is None, self.messages.lines
        return self

    def __exit__(self, failure, *_):
        self.process.terminate()
        status = self.process.wait()
        self.messages.thread.join()
        if failure or status:
            print(*self.messages.lines[-20:], sep="\n")
        assert status == 0 and not self.messages.having("Sanitizer")

    def page(self, path):
        try:
            with urllib.request.urlopen(f"http://127.0.0.1:{self.metrics_port}{path}") as page:
                return page.read().decode()
        except urllib.error.HTTPError as error:
            return f"{error.code} {error.read().decode()}"

    def metric(self, name):
        lines = self.page("/metrics").splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(f"picket_{name} "))

    def worker_ids(self):
        master = self.process.pid
        return [int(pid) for pid in Path(f"/proc/{master}/task/{master}/children").read_text().split()]

    def processes(self):
        return [Path(f"/proc/{pid}") for pid in [self.process.pid, *self.worker_ids()]]

    def memory(self):
        """KiB that the master and the workers hold, besides mapped files."""
        statuses = [(process / "status").read_text() for process in self.processes()]
        return sum(int(status.split("RssAnon:")[1].split()[0]) for status in statuses)

    def reload(self):
        before = len(self.messages.having("reloaded"))
        self.policy_file.write_text(json.dumps(self.policy))
        self.process.send_signal(signal.SIGHUP)
        wait_until(lambda: len(self.messages.having("reloaded")) > before, "the reload has ended")

    def settle(self):
        wait_until(lambda: self.metric("open_connections") == 0, "all connections have ended")
        wait_until(lambda: self.metric("workers") == self.workers, "the old workers have ended")

    def connect(self, source=USUAL):
        connection = socket.create_connection(("127.0.0.1", self.port), 20, (source, 0))
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return connection

    def ask(self, host="origin.test", source=USUAL, header=""):
        """Asks for a tunnel, and returns the connection without waiting for the answer."""
        connection = self.connect(source)
        connection.sendall(f"CONNECT {host}:9001 HTTP/1.1\r\n{header}\r\n".encode())
        return connection

    def status(self, *arguments, **options):
        with self.ask(*arguments, **options) as connection:
            return status_of(connection)


def status_of(connection):
    """The status of the answer, or 0 if the connection was closed."""
    try:
        return int(connection.recv(4096)[9:12] or 0)
    except ConnectionResetError:
        return 0


def origin_listens():
    with socket.socket() as probe:
        return probe.connect_ex((ORIGIN, 9001)) == 0


@contextmanager
def surroundings():
    """Sets up the origin, the dead resolver and the service's certificate."""
    os.chdir(os.environ["SCRATCH"])
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with open("/etc/hosts", "a") as hosts:
        hosts.write(f"{ORIGIN} origin.test\n")
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=proxy.test"
    subprocess.run([*request.split(), "-keyout", "proxy.key", "-out", "proxy.crt"], check=True, capture_output=True)
    with socket.socket(type=socket.SOCK_DGRAM) as dead_resolver:
        dead_resolver.bind(("127.0.0.1", 53))
        origin = subprocess.Popen([TOOLS / "load_origin", ORIGIN, "9001"])
        try:
            wait_until(origin_listens, "the origin is ready")
            yield
        finally:
            origin.kill()
            origin.wait()
