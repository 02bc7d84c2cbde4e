"""soak.py COUNT ROUNDS: puts `picket proxy` through COUNT connections of tests/tools/linux/soak.c.

Run it under tests/isolate. The resolver never answers. Every fourth round is full of reloads, and
the rest have none, so that a leak in a worker can't hide behind its replacement. After each round
it prints the service's descriptors and memory, and at the end it fails if they have grown.

A long soak also causes the faults of faults.py: in each round those that must not disturb the load,
and after the last round those that replace workers. The short one leaves them to strain.bats.
"""

import os
import subprocess
import sys
import time

import faults
from strained_service import TOOLS, Service, surroundings

GROWTH_KIB = 4096
GROWTH_DESCRIPTORS = 4
POOLED_PIPES = 8
LONG_SOAK = 20_000
TRIM_SECONDS = 2  # a worker gives back the memory of a burst at its next heartbeat
FAULTS_UNDER_LOAD = [
    faults.stalled_stderr,
    faults.paused_audit_reader,
    faults.abandoned_lookups,
    faults.wasted_handshakes,
    faults.client_with_nagle,
    faults.burst_beyond_descriptors,
    faults.held_connections,
    faults.wrong_passwords,
]
FAULTS_AT_THE_END = [
    faults.edited_audit_file,
    faults.overflowing_audit_queue,
    faults.killed_workers,
    faults.stopped_worker,
]
EXPECTED_MESSAGES = "reloaded", "listening on", "metrics on", "lines were dropped", '"culprit" has'


def count_descriptors(service):
    """Leaves out the pipes that workers keep for splicing.

    A worker is not dumpable, so its descriptors can't be listed. Since Linux 6.2 their number is
    the size of the folder.
    """
    descriptors = sum((process / "fd").stat().st_size for process in service.processes())
    pipes = service.metric("splice_pipes")
    assert pipes <= POOLED_PIPES * service.workers
    return descriptors and descriptors - 2 * pipes


def play_round(service, count, reloading, round_faults):
    load = subprocess.Popen([TOOLS / "soak", f"127.0.0.1:{service.port}", str(count)])
    try:
        for fault in round_faults:
            fault(service)
        while reloading and load.poll() is None:
            due = time.monotonic() + 0.25
            service.reload()
            time.sleep(max(0, due - time.monotonic()))
        assert load.wait() == 0, "a connection got the wrong outcome"
    finally:
        load.kill()
    service.settle()


def soak(service, count, rounds):
    start, samples, metric = time.monotonic(), [], service.metric
    is_long = count >= LONG_SOAK
    for number in range(rounds):
        reloading = number % 4 == 3
        round_faults = FAULTS_UNDER_LOAD if is_long and not reloading else []
        play_round(service, count // rounds, reloading, round_faults)
        if is_long:
            time.sleep(TRIM_SECONDS)
        samples.append((count_descriptors(service), service.memory()))
        print(
            f"{metric('connections_total'):9} connections {metric('reloads_total'):4} reloads "
            f"{time.monotonic() - start:5.0f} s {samples[-1][0]:4} descriptors {samples[-1][1]:7} KiB",
            flush=True,
        )
    assert metric("reloads_total") > 0 and metric("worker_restarts_total") == 0
    assert metric("audit_records_lost_total") == 0
    descriptors, memory = zip(*samples)
    if not descriptors[0]:
        print("descriptors were not counted: this kernel is too old")
    assert max(descriptors) <= descriptors[0] + GROWTH_DESCRIPTORS, "descriptors grew"
    assert os.environ["SANITIZED"] or max(memory) <= memory[0] + GROWTH_KIB, "memory grew"
    complaints = [
        line for line in service.messages.lines if not any(part in line for part in EXPECTED_MESSAGES)
    ]
    assert not complaints, complaints
    if is_long:
        for fault in FAULTS_AT_THE_END:
            fault(service)
            service.settle()
            print(f"survived: {fault.__name__}", flush=True)
        play_round(service, 2000, False, [])
        faults.signals_with_stalled_stderr(service)


with surroundings(), Service() as running:
    soak(running, int(sys.argv[1]), int(sys.argv[2]))
