"""faults.py FAULT: strains `picket proxy` in one way, and fails unless it goes on serving.

Each fault is a function of a running service, so that soak.py can cause them all in one that has
long been at work.
"""

import base64
import json
import os
import signal
import socket
import ssl
import statistics
import struct
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from strained_service import CAPPED, CULPRIT, PASSWORD, STRANGER
from strained_service import Service, status_of, surroundings, wait_until


def deny(service, count):
    """Makes so many denials, each with a long record and a long monitor line."""
    request = f"GET http://denied.test/{'x' * 1000} HTTP/1.1\r\nHost: denied.test\r\n\r\n".encode()
    for _ in range(count):
        with service.connect() as connection:
            connection.sendall(request)
            assert status_of(connection) == 403


def deny_until_loss(service, metric):
    before = service.metric(metric)
    for _ in range(500):
        deny(service, 500)
        if service.metric(metric) > before:
            return
    raise AssertionError(f"{metric} never grew")


def abandon(connection):
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    connection.close()


def wait_for_loss_to_be_recorded(service):
    def recorded():
        return sum(json.loads(line)["dropped"] for line in service.audit.having('"dropped":'))

    wait_until(lambda: recorded() == service.metric("audit_records_lost_total"), "a loss record")


def stalled_stderr(service):
    def told():
        return sum(int(line.split()[2]) for line in service.messages.having("lines were dropped"))

    with service.messages.paused():
        deny_until_loss(service, "messages_lost_total")
        assert service.status() == 200
    wait_until(lambda: told() == service.metric("messages_lost_total"), "the loss is told")


def signals_with_stalled_stderr(service):
    with service.messages.paused():
        deny(service, 500)
        reloads = service.metric("reloads_total")
        service.process.send_signal(signal.SIGHUP)
        wait_until(lambda: service.metric("reloads_total") > reloads, "the reload has ended")
        service.process.terminate()
        assert service.process.wait(20) == 0


def failed_worker_with_stalled_stderr(service):
    """Only a worker finds that the parent proxy would lift the managed rule. One that blocked on
    telling so would be killed as hung, and its error lost."""
    managed = Path("/etc/fence/managed.jsonc")
    managed.write_text('{"network": {"deniedAddresses": ["203.0.113.0/24"]}}')
    service.policy["network"]["parentProxy"] = "http://parent.test:3128"
    service.policy_file.write_text(json.dumps(service.policy))
    with service.messages.paused():
        deny(service, 200)
        service.process.send_signal(signal.SIGHUP)
        wait_until(lambda: service.metric("reload_failures_total"), "the reload has failed")
        assert service.status() == 200
    managed.unlink()
    wait_until(lambda: service.messages.having("reload failed"), "the failure is told")
    assert service.messages.having("Error: the proxy in network.parentProxy would lift")
    assert not service.messages.having("hung")


def paused_audit_reader(service):
    before, lost = service.audit.count, service.metric("audit_records_lost_total")
    with service.audit.paused():
        until = time.monotonic() + 3
        deny(service, 1000)
        time.sleep(max(0, until - time.monotonic()))
    wait_until(lambda: service.audit.count >= before + 1000, "every record has come")
    assert service.metric("audit_records_lost_total") == lost


def overflowing_audit_queue(service):
    """It takes some 100,000 connections, so only the long soak has it."""
    with service.audit.paused():
        deny_until_loss(service, "audit_records_lost_total")
    wait_until(lambda: service.messages.having("audit records are being lost"), "a warning")
    service.settle()
    wait_for_loss_to_be_recorded(service)


def killed_workers(service):
    lost, restarts = map(service.metric, ("audit_records_lost_total", "worker_restarts_total"))
    with ExitStack() as tunnels:
        for _ in range(5):
            assert status_of(tunnels.enter_context(service.ask())) == 200
        for worker in service.worker_ids():
            os.kill(worker, signal.SIGKILL)
        wait_until(lambda: service.metric("worker_restarts_total") == restarts + 2, "new workers")
    assert service.metric("audit_records_lost_total") >= lost + 5
    wait_for_loss_to_be_recorded(service)
    assert service.status() == 200


def stopped_worker(service):
    wait_until(lambda: service.page("/healthz") == "ok\n", "the service is well")
    worker = service.worker_ids()[0]
    os.kill(worker, signal.SIGSTOP)
    wait_until(lambda: service.page("/healthz") == "503 a worker is down\n", "/healthz tells")
    # Some of these fall to the stopped worker, and wait for its replacement.
    assert [service.status() for _ in range(20)] == [200] * 20
    wait_until(lambda: service.page("/healthz") == "ok\n", "the service is well again")
    assert worker not in service.worker_ids()
    wait_until(lambda: service.messages.having(f"worker {worker} was stopped"), "a message")


def burst_beyond_descriptors(_):
    """It needs a service of its own, with a low limit."""
    with Service(port=3129, workers=1, open_files=128) as service:
        for connection in [service.ask() for _ in range(200)]:
            with connection:
                assert status_of(connection) == 200
        wait_until(lambda: service.messages.having("so new ones wait"), "a warning")


def abandoned_lookups(service):
    for first in range(0, 1500 * service.workers, 100):
        names = [f"n{number}.unresolved.test" for number in range(first, first + 100)]
        connections = [service.ask(name, CULPRIT) for name in names]
        assert service.status(source=CULPRIT) == 200  # by now the others have been read
        for connection in connections:
            abandon(connection)
    wait_until(lambda: service.messages.having('client "culprit" has'), "the culprit is named", 5)
    # The resolver is dead, so a look-up that was begun gets no answer yet.
    with service.ask("other.unresolved.test") as connection:
        connection.settimeout(0.3)
        try:
            raise AssertionError(f"another client got {status_of(connection)}")
        except TimeoutError:
            abandon(connection)


def wait_for_culprit(service, reason, **members):
    def is_named():
        records = map(json.loads, service.audit.having(reason))
        return any(members.items() <= record.items() for record in records)

    wait_until(is_named, f"the log names the culprit: {reason}")


def held_connections(_):
    """A capped client holds many more than the service's limit, in each way that it can."""
    kinds = b"", b"\x16\x03\x01", b"CONNECT origin.test:9001 HTTP/1.1\r\n\r\n"
    with Service(port=3130, workers=1, maxConnections=20) as service:
        for opening in kinds:
            with ExitStack() as held:
                for _ in range(700):
                    held.enter_context(service.connect(CAPPED)).sendall(opening)
                assert service.status() == 200
                assert service.metric("open_connections") < 300
            service.settle()
        wait_for_culprit(service, "silent, unfinished or refused", client="capped", peer=CAPPED)
        assert service.status(source=CAPPED) == 200


def status_over_tls(connection):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.load_verify_locations("proxy.crt")
    try:
        with context.wrap_socket(connection) as secured:
            secured.sendall(b"CONNECT origin.test:9001 HTTP/1.1\r\n\r\n")
            return status_of(secured)
    except (ssl.SSLError, ConnectionError):
        return 0


def client_with_nagle(service):
    """A delayed ACK would add 40 ms to every try. This is timed, so only the long soak has it."""

    def seconds_taken(no_delay):
        connection, start = service.connect(), time.monotonic()
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, no_delay)
        assert status_over_tls(connection) == 200
        return time.monotonic() - start

    usual = statistics.median(seconds_taken(True) for _ in range(21))
    assert any(seconds_taken(False) < usual + 0.02 for _ in range(200))


def client_hello():
    sent = ssl.MemoryBIO()
    with suppress(ssl.SSLWantReadError):
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_bio(ssl.MemoryBIO(), sent, False, "proxy.test").do_handshake()
    return sent.read()


def wasted_handshakes(service):
    hello = client_hello()

    def all_are_answered():
        with ExitStack() as held:
            connections = [held.enter_context(service.connect(STRANGER)) for _ in range(100)]
            for connection in connections:
                connection.sendall(hello)
            try:
                return all(connection.recv(1) for connection in connections)
            except ConnectionResetError:
                return False

    assert all_are_answered()
    assert not all(all_are_answered() for _ in range(30))
    assert status_over_tls(service.connect(CULPRIT)) == 200
    wait_for_culprit(service, "handshakes led to no request", peer=STRANGER)


def memory_after_a_burst(service):
    """The first burst loads what any would. The later ones are larger."""

    def burst(size):
        hello, records = client_hello(), service.audit.count
        with service.audit.paused(), ExitStack() as held:
            connections = [held.enter_context(service.connect()) for _ in range(size)]
            for connection in connections:
                connection.sendall(hello)
            assert all(connection.recv(1) for connection in connections)
            deny(service, 10 * size)
        wait_until(lambda: service.audit.count >= records + 10 * size, "every record has come")
        service.settle()

    burst(10)
    before = service.memory()
    burst(150)
    burst(150)
    wait_until(lambda: service.memory() < before + 2048, "the memory is given back", 20)


def basic(user, password):
    return f"Proxy-Authorization: Basic {base64.b64encode(f'{user}:{password}'.encode()).decode()}\r\n"


def wrong_passwords(_):
    """It needs a worker that has seen no right password, since that ends the hashing."""
    with Service(port=3131, workers=1) as service, ExitStack() as held:
        guesses = [
            held.enter_context(service.ask(source=CULPRIT, header=basic("guessed", number)))
            for number in range(200)
        ]
        assert service.status(source=STRANGER, header=basic("keyed", PASSWORD)) == 200
        statuses = [status_of(guess) for guess in guesses]
        assert set(statuses) == {407, 429} and statuses.count(407) < 100, statuses
        assert service.status(source=STRANGER, header=basic("guessed", PASSWORD)) == 200
        wait_for_culprit(service, "too many passwords", client="guessed", peer=CULPRIT)


def edited_audit_file(service):
    log = Path("edited.jsonl").absolute()
    service.policy["audit"]["file"] = str(log)
    lost = service.metric("audit_records_lost_total")
    for number, edit in enumerate((lambda _: b"", lambda _: b"\n", lambda old: old[30:])):
        log.write_bytes(edit(log.read_bytes() if number else b""))
        service.reload()  # which opens the file anew
        assert service.status(f"edit{number}.test") == 403
        wait_until(lambda mark=f"edit{number}.test": mark in log.read_text(), "recording goes on")
    assert service.metric("audit_records_lost_total") == lost
    service.policy["audit"]["file"] = "/dev/stdout"
    service.reload()


if __name__ == "__main__":
    with surroundings(), Service() as running:
        globals()[sys.argv[1]](running)
