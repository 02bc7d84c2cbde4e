"""What tests/e2e/wire.bats shows. The policy allows ok.test and its subdomains, and other.test."""

import fcntl
import hashlib
import resource
import socket
import struct
import termios
import time

from wire_ends import (
    OK,
    client,
    connect_head,
    exchange,
    expect,
    origin,
    origin_was_not_dialled,
    passes,
    read,
    read_all,
    read_head,
    read_until_reset,
    request,
    reset,
    same,
    send_with_end,
    socks,
    status,
    tunnel,
)

CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"


def other_spellings():
    same(status(client(connect_head(b"BAD.test.:9000"))), 403)
    same(status(client(request(host=b"BAD.test."))), 403)
    same(socks(b"BAD.test.")[1], 2)
    for name in b"OK.test.", b"a_b.ok.test", "bücher.ok.test".encode(), b"xn--bcher-kva.ok.test":
        same(status(client(connect_head(name + b":9000"))), 200)
        same(socks(name)[1], 0)


def malformed_targets():
    names = [b"bad.test\0.ok.test", b"a\r.ok.test", b"a\n.ok.test", b"a%eth0.ok.test", b"[ok.test]"]
    for name in names:
        same(status(client(connect_head(name + b":9000"))), 400)
        same(status(client(request(host=name))), 400)
        same(socks(name)[1], 1)
    for target in b"ok.test:65536", b"ok.test:-1", b"ok.test", b"ok.test:", b"ok.test:0":
        same(status(client(connect_head(target))), 400)
    origin_was_not_dialled()
    tunnel()


def malformed_requests():
    near, far = tunnel()
    both = request(b"Content-Length: 5", b"Transfer-Encoding: chunked", method=b"POST")
    same(status(client(both + b"0\r\n\r\n")), 400)
    same(status(client(b"GET / HTTP/1.1\r\nHost: ok.test:9000\r\n\r\n")), 400)
    same(status(client(request(host=b"bad.test@ok.test"))), 400)
    same(status(client(request(b"A: " + b"x" * 300000))), 431)
    same(status(client(b"\4\1\0\x50")), 400)
    origin_was_not_dialled()
    passes(near, far, b"unharmed")


def socks_codes(address, address6):
    same(socks(b"ok.test", command=2)[1], 7)
    same(socks(b"ok.test", command=3)[1], 7)
    same(socks(b"1234", kind=9)[1], 8)
    same(socks(b"ok.test", port=9)[1], 5)
    same(read_all(client(b"\5\1\1", "ALL_PROXY")), b"\5\xff")
    same(socks(socket.inet_aton("198.51.100.66"), kind=1)[1], 2)
    same(socks(socket.inet_aton(address), kind=1)[1], 0)
    same(socks(socket.inet_pton(socket.AF_INET6, "::ffff:" + address), kind=4)[1], 0)
    if address6:
        same(socks(socket.inet_pton(socket.AF_INET6, address6), port=7, kind=4)[1], 0)


def early_bytes():
    near = client(connect_head() + b"behind CONNECT")
    expect(origin(), b"behind CONNECT")
    near, _ = socks(b"ok.test", behind=b"behind SOCKS")
    expect(origin(), b"behind SOCKS")
    near.close()


def server_first():
    near, far = tunnel()
    passes(far, near, b"S")
    passes(far, near, b"MTP ready\r\n")
    passes(near, far, b"Q")


def spoken_tunnel(first_bytes):
    """The client speaks without waiting for the server to accept."""
    near = client(connect_head())
    same(status(near), 200)
    near.sendall(first_bytes)
    far = origin()
    expect(far, first_bytes)
    return near, far


def either_first():
    """Whoever spoke first in the last tunnel to the port, the other may in the next."""
    for _ in range(2):
        for _ in range(2):
            near, far = spoken_tunnel(b"hello")
            passes(far, near, b"answer")
        server_first()


def prompt_acks():
    """A server with Nagle's algorithm sends the rest of its answer only once the start is acked."""

    def unacked(*pieces):
        near, far = spoken_tunnel(pieces[0])
        for piece in pieces[1:]:
            passes(near, far, piece)
        total = 0
        for piece in b"head", b"body", b"tail":
            passes(far, near, piece)
            total += struct.unpack("i", fcntl.ioctl(far, termios.TIOCOUTQ, bytes(4)))[0]
        return total

    spoken_tunnel(b"the client speaks first on this port")
    same(min(unacked(b"request") for _ in range(3)), 0)
    same(min(unacked(b"request", b"and its body") for _ in range(3)), 0)


def ssh_banners():
    """The ssh rules allow other.test alone."""
    for first in 0, 1:
        near = client(connect_head(b"other.test:9000"))
        same(status(near), 200)
        ends = near, origin()
        passes(ends[first], ends[1 - first], b"SSH-2.0-x\r\n")
        ends = tunnel()
        ends[first].sendall(b"SSH-2.0-x\r\n")
        same(read_until_reset(ends[1 - first]), b"")
    passes(*tunnel(), b"other protocols")


def half_close():
    near, far = tunnel()
    near.sendall(b"question")
    near.shutdown(socket.SHUT_WR)
    same(read_all(far), b"question")
    plain, plain_far = exchange()
    plain.shutdown(socket.SHUT_WR)
    time.sleep(1.2)  # The delay is what is being tested.
    far.sendall(b"answer")
    far.close()
    same(read_all(near), b"answer")
    plain_far.sendall(OK)
    assert read_all(plain).endswith(b"\r\n\r\nok")
    near, far = tunnel()
    far.shutdown(socket.SHUT_WR)
    same(read_all(near), b"")
    passes(near, far, b"still open")


def end_behind_a_fragment():
    near, far = exchange()
    send_with_end(far, b"HTTP/1.1 200 OK\r\nCont")
    same(status(near), 502)
    for fragment, delivered in (b"\x16", True), (b"plain", True), (b"\x16\3", False):
        near, far = tunnel()
        send_with_end(near, fragment)
        same(read_all(far) if delivered else read_until_reset(far), fragment if delivered else b"")
    for fragment in b"CONNECT ok", b"\5\2\0":
        near = client()
        near.settimeout(20)  # Sooner than the handshake's deadline.
        send_with_end(near, fragment)
        same(read_all(near), b"")


def resets():
    near, far = tunnel()
    far.sendall(b"last words")
    reset(far)
    same(read_until_reset(near), b"last words")
    near, far = tunnel()
    reset(near)
    read_until_reset(far)
    counted = b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n"
    closing = socket.socket.close
    for head, end in (b"HTTP/1.1 200 OK\r\n\r\n", reset), (counted, closing), (CHUNKED, closing):
        near, far = exchange()
        far.sendall(head + b"9\r\nab")
        end(far)
        assert read_until_reset(near).endswith(b"9\r\nab")


def kept_connection():
    near, far = exchange()
    far.sendall(OK)
    same((status(near), read(near, 2)), (200, b"ok"))
    near.sendall(request(b"Host: bad.test") + request(host=b"other.test") + request(host=b"bad.test"))
    same(read_head(far), b"GET / HTTP/1.1\r\nHost: ok.test:9000\r\n\r\n")
    far.sendall(OK)
    second = origin()
    same(read_head(second), b"GET / HTTP/1.1\r\nHost: other.test:9000\r\n\r\n")
    second.sendall(OK)
    same([(status(near), read(near, 2)) for _ in range(2)], [(200, b"ok")] * 2)
    same(status(near), 403)
    same((read_all(far), read_all(second)), (b"", b""))


def stale_connection():
    near, far = exchange()
    far.sendall(OK)
    same((status(near), read(near, 2)), (200, b"ok"))
    near.sendall(request())
    head = read_head(far)
    far.close()
    far = origin()
    same(read_head(far), head)
    far.sendall(OK)
    same((status(near), read(near, 2)), (200, b"ok"))
    near.sendall(request(method=b"POST"))
    read_head(far)
    far.close()
    same(read_all(near), b"")
    origin_was_not_dialled()


def bodies_hide_no_request():
    hidden = request(host=b"bad.test")
    near, far = exchange(b"Transfer-Encoding: chunked", method=b"POST")
    passes(near, far, b"%x\r\n%s\r\n0\r\nTrailer: 1\r\n\r\n" % (len(hidden), hidden))
    near.sendall(hidden)
    far.sendall(OK)
    same((status(near), read(near, 2), status(near)), (200, b"ok", 403))
    same(read_all(far), b"")
    near, far = exchange(b"Transfer-Encoding: chunked", method=b"POST")
    near.sendall(b"0\n\n" + hidden)
    same(status(near), 400)
    assert b"bad.test" not in read_until_reset(far)


def event_stream():
    near, far = exchange()
    far.sendall(CHUNKED)
    same(status(near), 200)
    for piece in b"6\r\ndata:1\r\n", b"6\r\nda", b"ta:2\r\n", b"0\r\n\r\n":
        passes(far, near, piece)
    near, far = exchange(version=b"1.0")
    far.sendall(b"HTTP/1.0 200 OK\r\n\r\n")
    assert b"Connection: close" in read_head(near)
    passes(far, near, b"data:1\n\n")
    far.close()
    same(read_all(near), b"")


def upgrade():
    fields = b"Connection: Upgrade", b"Upgrade: websocket"
    switch = b"HTTP/1.1 101 Switching Protocols\r\n" + b"\r\n".join(fields) + b"\r\n\r\n"
    near, far = client(request(*fields)), origin()
    assert b"\r\n".join(fields) in read_head(far)
    passes(far, near, switch + b"first frame")
    passes(near, far, b"\x81\x00")
    near, far = exchange(*fields)
    near.sendall(request(host=b"bad.test"))
    far.sendall(OK)
    same((status(near), read(near, 2), status(near)), (200, b"ok", 403))
    near, far = exchange()
    far.sendall(switch)
    same(status(near), 502)


def expect_continue():
    fields = b"Expect: 100-continue", b"Content-Length: 4"
    near, far = exchange(*fields, method=b"PUT")
    passes(far, near, b"HTTP/1.1 100 Continue\r\n\r\n")
    passes(near, far, b"body")
    far.sendall(OK)
    same(status(near), 200)
    near, far = exchange(*fields, method=b"PUT")
    far.sendall(b"HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n")
    same((status(near), read_all(near)), (413, b""))


def bad_origins():
    for response in b"", b"garbage\r\n\r\n", CHUNKED[:-2] + b"Content-Length: 1\r\n\r\n":
        near, far = exchange()
        far.sendall(response)
        far.close()
        same(status(near), 502)
    same(status(client(connect_head(b"ok.test:9"))), 502)


def many_connections():
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 4096), hard))
    nears = [client(connect_head() + b"%04d" % number) for number in range(1000)]
    fars = [origin() for _ in nears]
    for far in fars:
        far.sendall(read(far, 4))
    for number, near in enumerate(nears):
        same((status(near), read(near, 4)), (200, b"%04d" % number))


def hello_in_pieces(path, outcome):
    """Sends a real client's hello, cut into small records, each in packets of its own."""
    with open(path, "rb") as file:
        message = file.read()[5:]
    pieces = [message[at : at + 61] for at in range(0, len(message), 61)]
    wire = b"".join(b"\x16\3\1\0" + bytes([len(piece)]) + piece for piece in pieces)
    near, far = tunnel()
    for at in range(0, len(wire), 23):
        near.sendall(wire[at : at + 23])
    if outcome == "passes":
        expect(far, wire)
    else:
        same((read_until_reset(far), read_until_reset(near)), (b"", b""))


def second_hello(first_path, second_path, outcome):
    with open(first_path, "rb") as one, open(second_path, "rb") as two:
        first, second = one.read(), two.read()
    retry = b"\x16\3\3\0\x26\2\0\0\x22\3\3" + hashlib.sha256(b"HelloRetryRequest").digest()
    near, far = tunnel()
    near.sendall(first + second)
    expect(far, first)
    far.sendall(retry)
    if outcome == "passes":
        expect(far, second)
    else:
        same(read_until_reset(far), b"")
