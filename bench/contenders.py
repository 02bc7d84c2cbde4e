"""The ways to the origin that bench/proxies.py compares, and how to start each."""

from __future__ import annotations

import json
import os
import shlex
import socket
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path

ORIGIN = "198.51.100.10"
TOOLS = os.environ["TOOLS"]

# Each peer keeps no cache and no log, and has room for every connection.
FILES = {
    "policy.json": json.dumps({"network": {"allowedDomains": ["origin.test"]}}),
    "squid.conf": """
        http_port 127.0.0.1:3130
        acl origin dstdomain origin.test
        http_access allow origin
        cache deny all
        cache_mem 0
        access_log none
        cache_log /dev/null
        pid_filename none
        pinger_enable off
        max_filedescriptors 16384
        visible_hostname proxy.test
    """,
    "tinyproxy.conf": """
        Port 3131
        Listen 127.0.0.1
        MaxClients 10000
        Timeout 600
        LogLevel Critical
    """,
}


@dataclass
class Contender:
    name: str
    url: str
    server: list[str] = field(default_factory=list)
    wrapper: list[str] = field(default_factory=list)
    process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        if not self.server:
            return
        raise_limit = ["sh", "-c", 'ulimit -n "$(ulimit -Hn)" && exec "$@"', "-"]
        nowhere = subprocess.DEVNULL
        self.process = subprocess.Popen(raise_limit + self.server, stdout=nowhere, stderr=nowhere)
        host, port = self.url.split("//")[1].split(":")
        while True:
            with socket.socket() as probe:
                if probe.connect_ex((host, int(port))) == 0:
                    return
            if self.process.poll() is not None:
                raise SystemExit(f"{self.name} did not start")
            time.sleep(0.02)

    def load(self, mode: str, amount: float) -> subprocess.Popen[str]:
        """Starts one measurement of tests/tools/linux/load.c."""
        command = [*self.wrapper, f"{TOOLS}/load", mode, self.url, str(amount)]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def start_all() -> list[Contender]:
    os.chdir(os.environ["SCRATCH"])
    for name, text in FILES.items():
        Path(name).write_text("\n".join(line.strip() for line in text.splitlines()))
    with open("/etc/hosts", "a") as hosts:
        hosts.write(f"{ORIGIN} origin.test\n")
    service = ["picket", "proxy", "-s", "policy.json", "--listen", "127.0.0.1:3128"]
    contenders = [
        Contender("direct", f"tcp://{ORIGIN}:9001", [f"{TOOLS}/load_origin", ORIGIN, "9001"]),
        Contender("picket sandbox", "HTTP_PROXY", wrapper=["picket", "-s", "policy.json", "--"]),
        Contender("picket proxy", "http://127.0.0.1:3128", service),
        Contender("squid", "http://127.0.0.1:3130", ["squid", "-N", "-f", "squid.conf"]),
        Contender("tinyproxy", "http://127.0.0.1:3131", ["tinyproxy", "-d", "-c", "tinyproxy.conf"]),
        Contender(
            "microsocks", "socks5h://127.0.0.1:3132", ["microsocks", "-i", "127.0.0.1", "-p", "3132"]
        ),
    ]
    if variant := os.environ.get("BENCH_VARIANT"):
        server = [*shlex.split(variant), "--listen", "127.0.0.1:3129"]
        contenders.append(Contender("picket variant", "http://127.0.0.1:3129", server))
    for contender in contenders:
        contender.start()
    return contenders
