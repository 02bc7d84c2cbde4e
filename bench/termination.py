"""Measures each TLS-to-TLS hop in turn, round after round, and prints the medians and the ratios.

The client is h2load, speaking HTTP/1.1, and the origin is one nginx worker. Every hop verifies the
origin and keeps its connections. BENCH_ROUNDS sets the rounds, BENCH_SCALE multiplies each load,
and BENCH_ONLY picks among download, requests and upload.
"""

import base64
import json
import os
import random
import re
import socket
import ssl
import statistics
import subprocess
import threading
import time
from dataclasses import dataclass
from pathlib import Path

ROUNDS = int(os.environ.get("BENCH_ROUNDS", 7))
SCALE = float(os.environ.get("BENCH_SCALE", 1))
ORIGIN, NGINX, MITMPROXY = "198.51.100.10", "198.51.100.11", "198.51.100.12"
SERVERS, CA_FILE = os.environ["SERVERS"], os.environ["CA_FILE"]
FILE_BYTES = 32 << 20
VALUE = "ghp_Zq8vL2mXw9RtK4nB7cY1dF6hJ3sA5gE0uPoI"

NGINX_FILE = """
    daemon off; master_process off; pid {name}.pid; error_log stderr;
    events {{}}
    http {{
        access_log off; keepalive_requests 100000000;
        client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
        scgi_temp_path .;
        upstream origin {{ server {origin}:443; keepalive 64; keepalive_requests 100000000; }}
        server {{
            listen {address}:443 ssl; ssl_protocols TLSv1.3;
            ssl_certificate {servers}/server.crt; ssl_certificate_key {servers}/server.key;
            location / {{ {location} }}
        }}
    }}
"""
# With its default buffer of one page, nginx would be a weaker baseline.
NGINX_HOP = f"""
    proxy_pass https://origin; proxy_http_version 1.1; proxy_set_header Connection "";
    proxy_buffering off; proxy_buffer_size 64k; proxy_buffers 4 64k; proxy_ssl_protocols TLSv1.3;
    proxy_ssl_verify on; proxy_ssl_name origin.test; proxy_ssl_trusted_certificate {CA_FILE};
"""
POLICIES = {
    "rules.json": {"network": {"allowedRequests": ["* origin.test/**"], "trustedCAs": [CA_FILE]}},
    "secret.json": {
        "network": {"allowedDomains": ["origin.test"], "trustedCAs": [CA_FILE]},
        "secrets": {"TOKEN": {"hosts": ["origin.test"]}},
    },
}


@dataclass
class Hop:
    name: str
    address: str = ""
    policy: str = ""
    share: float = 1  # of the load, so that a slow hop doesn't take minutes

    def rate(self, path: str, count: float, connections: int) -> float:
        """Makes that many requests, and returns how many were served in a second."""
        requests = max(connections, round(count * SCALE * self.share))
        script = 'exec h2load --h1 -H "Authorization: Bearer $TOKEN" "$@"'
        command = ["sh", "-c", script, "-", f"-n{requests}", f"-c{connections}"]
        if self.policy:
            command = ["picket", "-s", self.policy, "--", *command]
        else:
            command.append(f"--connect-to={self.address}:443")
        said = subprocess.check_output([*command, f"https://origin.test/{path}"], text=True)
        took = re.search(r"finished in ([\d.]+)(s|ms|us),", said)
        if not took or f"status codes: {requests} 2xx" not in said or " 0 failed" not in said:
            raise SystemExit(f"{self.name} failed:\n{said}")
        return requests / (float(took[1]) * {"s": 1, "ms": 1e-3, "us": 1e-6}[took[2]])


HOPS = [
    Hop("direct", ORIGIN),
    Hop("nginx", NGINX),
    Hop("mitmproxy", MITMPROXY, share=0.1),
    Hop("picket", policy="rules.json"),
    Hop("picket, masking", policy="secret.json"),
]


def start(command: list[str], address: str) -> None:
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with socket.socket() as probe:
            if probe.connect_ex((address, 443)) == 0:
                return
        time.sleep(0.05)
    raise SystemExit(f"{command[0]} did not start")


def start_nginx(name: str, address: str, location: str) -> None:
    text = NGINX_FILE.format(
        name=name, address=address, location=location, origin=ORIGIN, servers=SERVERS
    )
    Path(f"{name}.conf").write_text(text)
    start(["/usr/sbin/nginx", "-e", "stderr", "-p", os.getcwd(), "-c", f"{name}.conf"], address)


def start_all() -> None:
    # Base64 is the hardest ordinary body to mask: a value's first letters turn up all the time.
    Path("large").write_bytes(base64.b64encode(random.Random(1).randbytes(FILE_BYTES // 4 * 3)))
    Path("small").write_text(json.dumps({"items": list(range(200))}))
    for name, policy in POLICIES.items():
        Path(name).write_text(json.dumps(policy))
    with open("/etc/hosts", "a") as hosts:
        hosts.write(f"{ORIGIN} origin.test\n")
    os.environ["TOKEN"] = VALUE
    start_nginx("origin", ORIGIN, "root .;")
    start_nginx("hop", NGINX, NGINX_HOP)
    mitmproxy = ["mitmdump", "-q", "--mode", "reverse:https://origin.test", "-p", "443"]
    mitmproxy += ["--listen-host", MITMPROXY, "--set", "stream_large_bodies=64k"]
    start([*mitmproxy, "--set", f"ssl_verify_upstream_trusted_ca={CA_FILE}"], MITMPROXY)


def report(function: str, *arguments: object) -> None:
    script = f'source "$SOURCE/bench/lib.bash"; {function} "$@"'
    subprocess.run(["bash", "-c", script, "-", *map(str, arguments)], check=True)


def compare(
    title: str, unit: str, factor: float, target: float, load: tuple[str, float, int]
) -> None:
    samples: dict[str, list[float]] = {hop.name: [] for hop in HOPS}
    for _ in range(ROUNDS):
        for hop in HOPS:
            samples[hop.name].append(factor * hop.rate(*load))
    print(f"{title}, {unit}: median (least to most)")
    median = {name: statistics.median(values) for name, values in samples.items()}
    for name, values in samples.items():
        print(f"  {name:16}{median[name]:10.1f} ({min(values):.1f} to {max(values):.1f})", flush=True)
    goals: list[tuple[str, str, list[object]]] = [
        ("picket", "nginx", ["at-least", target]),
        ("picket, masking", "nginx", ["at-least", round(0.8 * target, 2)]),
        ("picket, masking", "picket", ["at-least", 0.8]),
        ("picket", "mitmproxy", []),
    ]
    for name, baseline, goal in goals:
        report("report", f"  {name} against {baseline}", median[name], median[baseline], unit, *goal)


def take_uploads(listener: socket.socket) -> None:
    """Answers each request with the size of its body."""
    while True:
        with listener.accept()[0] as client, client.makefile("rb") as stream:
            head = b"".join(iter(stream.readline, b"\r\n")).lower()
            size, taken = int(head.split(b"content-length:")[1].split()[0]), 0
            while piece := stream.read(min(size - taken, 1 << 20)):
                taken += len(piece)
            client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 21\r\n\r\n%20d\n" % taken)


def peak_kib(pid: int) -> int:
    """Sums the peak RSS of picket and of its proxy."""
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    statuses = [Path(f"/proc/{each}/status").read_text() for each in [pid, *children]]
    return sum(int(status.split("VmHWM:")[1].split()[0]) for status in statuses)


def measure_upload() -> None:
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(f"{SERVERS}/server.crt", f"{SERVERS}/server.key")
    listener = tls.wrap_socket(socket.create_server((ORIGIN, 8443)), server_side=True)
    threading.Thread(target=take_uploads, args=[listener], daemon=True).start()
    sizes, peaks = [1, int(SCALE * 2**30)], []
    script = """while read -r file; do
        curl -sS -H Expect: -H "Authorization: Bearer $TOKEN" -T "$file" https://origin.test:8443/ || exit
    done"""
    command = ["picket", "-s", "secret.json", "--", "sh", "-c", script]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as run:
        assert run.stdin and run.stdout
        for size in sizes:
            with open(f"upload.{size}", "wb") as sparse:
                sparse.truncate(size)
            print(f"upload.{size}", file=run.stdin, flush=True)
            if run.stdout.readline().strip() != str(size):
                raise SystemExit("the upload failed")
            peaks.append(peak_kib(run.pid))
    title = f"Memory that an upload of {sizes[1] >> 20} MiB adds"
    report("report_amount", title, (peaks[1] - peaks[0]) / 1024, "MiB", 5)


def main() -> None:
    only = os.environ.get("BENCH_ONLY", "download requests upload")
    start_all()
    if "download" in only:
        compare("One terminated download", "MB/s", FILE_BYTES / 1e6, 1, ("large", 16, 1))
    if "requests" in only:
        compare("Requests on 16 kept-alive connections", "per second", 1, 0.8, ("small", 20000, 16))
    if "upload" in only:
        measure_upload()


main()
