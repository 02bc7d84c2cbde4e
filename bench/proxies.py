"""Measures each contender in turn, round after round, and prints the medians and picket's ratios.

It leaves proxies.svg in $RESULTS. BENCH_ROUNDS sets the rounds, and BENCH_ONLY picks measures.
BENCH_VARIANT is the command of a second service to measure, without its --listen.
"""

import os
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import chart
from contenders import Contender, start_all

ROUNDS = int(os.environ.get("BENCH_ROUNDS", 15))
# One round of new tunnels differs from the next by a quarter, so that measure takes more of them.
ROUNDS_OF = {"idle": 1, "tunnels": 8 * ROUNDS, "threads": 2 * ROUNDS}
# The other proxies would start a thread for each idle tunnel.
HOLDERS = "picket sandbox", "picket proxy", "squid"
PEERS = "squid", "tinyproxy", "microsocks"


@dataclass
class Measure:
    mode: str
    amount: float
    title: str
    unit: str
    way: str
    must: tuple[str, float]  # a baseline (a contender, "best peer" or a number) and a ratio to it
    aim: tuple[str, float]


# Memory is measured first, before another load has made any contender grow.
MEASURES = [
    Measure("idle", 5000, "5,000 idle tunnels", "MiB", "at-most", ("20", 1), ("10", 1)),
    Measure("bulk", 0.25, "One bulk stream", "MB/s", "at-least", ("squid", 2), ("direct", 0.9)),
    Measure(
        "tunnels", 0.25, "New tunnels", "per second", "at-least", ("best peer", 1), ("direct", 0.6)
    ),
    Measure(
        "latency", 1500, "Median round trip", "µs", "at-most", ("tinyproxy", 1), ("direct", 1.5)
    ),
    # Whoever closes first holds the port in TIME_WAIT, which would slow any measure after this one.
    Measure(
        "threads",
        0.25,
        "New tunnels, threaded client closing first",
        "per second",
        "at-least",
        ("best peer", 1),
        ("direct", 0.6),
    ),
]


def resident_kib(pid: int) -> int:
    """Sums the RSS of a process and its descendants, except the load generator."""
    status = Path(f"/proc/{pid}/status").read_text()
    if status.startswith("Name:\tload\n"):
        return 0
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return int(status.split("VmRSS:")[1].split()[0]) + sum(resident_kib(int(c)) for c in children)


def take(measure: Measure, contender: Contender) -> tuple[float, int]:
    """Runs one round, and returns its value and the number of failed connections."""
    time.sleep(0.05)  # The kernel may still be taking down the last contender's namespaces.
    with contender.load(measure.mode, measure.amount) as load:
        assert load.stdout
        words = load.stdout.readline().split()
        if not words:
            raise SystemExit(f"{contender.name} failed at {measure.title}")
        if measure.mode == "idle":
            return resident_kib((contender.process or load).pid) / 1024, 0
        return float(words[0]), int(words[1])


def run(measure: Measure, everybody: list[Contender]) -> dict[str, float]:
    idle = measure.mode == "idle"
    names = HOLDERS if idle else [each.name for each in everybody]
    samples: dict[str, list[tuple[float, int]]] = {name: [] for name in names}
    for _ in range(ROUNDS_OF.get(measure.mode, ROUNDS)):
        for contender in everybody:
            if contender.name in samples:
                samples[contender.name].append(take(measure, contender))
    print(f"{measure.title}, {measure.unit}: median (least to most)")
    medians = {}
    for name, taken in samples.items():
        values, failures = [value for value, _ in taken], [failed for _, failed in taken]
        medians[name] = statistics.median(values)
        spread = f"({min(values):.1f} to {max(values):.1f})"
        print(f"  {name:16}{medians[name]:10.1f} {spread:24}{sum(failures)} failed", flush=True)
    return medians


def report(measure: Measure, medians: dict[str, float]) -> None:
    best = max if measure.way == "at-least" else min
    medians = {**medians, "best peer": best(medians[peer] for peer in PEERS if peer in medians)}
    for name in "picket sandbox", "picket proxy":
        for kind, (baseline, ratio) in ("must", measure.must), ("aim", measure.aim):
            label = f"  {name} against {baseline} ({kind})"
            values = [medians[name], medians.get(baseline, baseline), measure.unit, measure.way, ratio]
            script = 'source "$SOURCE/bench/lib.bash"; report "$@"'
            subprocess.run(["bash", "-c", script, "-", label, *map(str, values)], check=True)


def wait_for_free_ports() -> None:
    """The idle tunnels leave so many ports in TIME_WAIT that each connect would search for one."""
    deadline = time.monotonic() + 90
    while time.monotonic() < deadline:
        waiting = subprocess.check_output(["ss", "-Htn", "state", "time-wait"])
        if waiting.count(b"\n") < 1000:
            return
        time.sleep(1)


def main() -> None:
    everybody, panels = start_all(), []
    for measure in MEASURES:
        if measure.mode in os.environ.get("BENCH_ONLY", measure.mode):
            if measure.mode in ("tunnels", "threads"):
                wait_for_free_ports()
            medians = run(measure, everybody)
            report(measure, medians)
            better = "more" if measure.way == "at-least" else "less"
            panels.append((f"{measure.title}, {measure.unit} ({better} is better)", medians))
    Path(os.environ["RESULTS"], "proxies.svg").write_text(chart.draw(panels))


main()
