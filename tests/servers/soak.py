"""soak.py COUNT ROUNDS: puts `picket proxy` through COUNT connections of tests/tools/linux/soak.c.

Run it under tests/isolate. The resolver never answers. Every fourth round is full of reloads, and
the rest have none, so that a leak in a worker can't hide behind its replacement. After each round
it prints the service's descriptors and memory, and at the end it fails if they have grown.
"""

import json
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

TOOLS = Path(os.environ["TOOLS"])
PROXY, METRICS, ORIGIN = "127.0.0.1:3128", "127.0.0.1:9128", "198.51.100.10"
POLICY = {
    "network": {"allowedDomains": ["origin.test", "unresolved.test"]},
    "proxy": {"handshakeSeconds": 20},
}
GROWTH_KIB = 4096


def metric(name):
    with urllib.request.urlopen(f"http://{METRICS}/metrics") as page:
        lines = page.read().decode().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"picket_{name} "))


def wait_until(condition, what):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, f"never came true: {what}"
        time.sleep(0.05)


def usage(master):
    """Descriptors, less the pipes that a worker keeps for splicing, and KiB of its own memory."""
    children = Path(f"/proc/{master}/task/{master}/children").read_text().split()
    descriptors = memory = 0
    for process in (Path(f"/proc/{pid}") for pid in [master, *children]):
        for link in process.glob("fd/*"):
            try:
                descriptors += not os.readlink(link).startswith("pipe:")
            except FileNotFoundError:
                continue
        memory += int((process / "status").read_text().split("RssAnon:")[1].split()[0])
    return descriptors, memory


def reload(service):
    """Waits for its end, so that none is under way when the processes are measured."""

    def count():
        return Path("service.log").read_text().count("reloaded")

    before, due = count(), time.monotonic() + 0.25
    service.send_signal(signal.SIGHUP)
    wait_until(lambda: count() > before, "the reload has ended")
    time.sleep(max(0, due - time.monotonic()))


def origin_listens():
    with socket.socket() as probe:
        return probe.connect_ex((ORIGIN, 9001)) == 0


def play_round(service, count, reloading):
    load = subprocess.Popen([TOOLS / "soak", PROXY, str(count)])
    while reloading and load.poll() is None:
        reload(service)
    assert load.wait() == 0, "a connection got the wrong outcome"
    wait_until(lambda: metric("open_connections") == 0, "all connections have ended")
    wait_until(lambda: metric("workers") == 2, "the old workers have ended")


def soak(service, count, rounds):
    wait_until(lambda: "listening" in Path("service.log").read_text(), "the service is ready")
    wait_until(origin_listens, "the origin is ready")
    start, samples = time.monotonic(), []
    for number in range(rounds):
        play_round(service, count // rounds, reloading=number % 4 == 3)
        samples.append(usage(service.pid))
        print(
            f"{metric('connections_total'):9} connections {metric('reloads_total'):4} reloads "
            f"{time.monotonic() - start:5.0f} s {samples[-1][0]:4} descriptors {samples[-1][1]:7} KiB",
            flush=True,
        )
    assert metric("reloads_total") > 0 and metric("worker_restarts_total") == 0
    assert metric("audit_records_lost_total") == 0
    descriptors, memory = zip(*samples)
    assert max(descriptors) <= descriptors[0] + 4, "descriptors grew"
    assert os.environ["SANITIZED"] or max(memory) <= memory[0] + GROWTH_KIB, "memory grew"


def main():
    os.chdir(os.environ["SCRATCH"])
    Path("soak.json").write_text(json.dumps(POLICY))
    with open("/etc/hosts", "a") as hosts:
        hosts.write(f"{ORIGIN} origin.test\n")
    dead_resolver = socket.socket(type=socket.SOCK_DGRAM)
    dead_resolver.bind(("127.0.0.1", 53))
    options = ["--listen", PROXY, "--metrics", METRICS, "--workers", "2", "--audit", "/dev/null"]
    origin = subprocess.Popen([TOOLS / "load_origin", ORIGIN, "9001"])
    with open("service.log", "w") as log:
        service = subprocess.Popen(["picket", "proxy", "-s", "soak.json", *options], stderr=log)
    try:
        soak(service, int(sys.argv[1]), int(sys.argv[2]))
    finally:
        origin.kill()
        service.terminate()
        service.wait()
        lines = Path("service.log").read_text().splitlines()
        complaints = [line for line in lines if not line.endswith(("reloaded", PROXY, METRICS))]
        print(*complaints, sep="\n", end="")
    assert service.returncode == 0 and not complaints


main()
