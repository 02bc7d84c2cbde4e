"""Speaks to the SSH gateway without the shim.

    gateway_client.py ask HOST USER COMMAND [FLAGS]   prints the exit status, output and last line
    gateway_client.py raw HEX                         sends those bytes in place of a request
    gateway_client.py hold COUNT                      keeps that many connections, and asks once more
"""

import os
import socket
import struct
import sys


def connect() -> socket.socket:
    link = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    link.connect("/dev/shm/picket/ssh-gateway")
    return link


def string(text: str) -> bytes:
    data = os.fsencode(text) + b"\0" if text else b""
    return struct.pack("!I", len(data)) + data


def request(host: str, user: str, command: str, flags: str = "0") -> bytes:
    strings = b"".join(string(text) for text in (host, user, command, ""))
    return b"\0" + strings + struct.pack("!4HI", 0, 0, 0, 0, int(flags))


def converse(link: socket.socket, message: bytes) -> None:
    output = b""
    try:
        link.send(message)
    except BrokenPipeError:
        pass
    while True:
        try:
            reply, fds, _, _ = socket.recv_fds(link, 65536, 3)
        except ConnectionResetError:
            continue
        if not fds:
            break
        with open(fds[0], "wb") as remote_input:
            remote_input.write(sys.stdin.buffer.read())
        with open(fds[1], "rb") as remote_output, open(fds[2], "rb") as errors:
            output = remote_output.read() + errors.read()
    print(reply[1], (output + reply[6:-1]).decode(errors="replace").replace("\0", " "))


def main() -> None:
    job, *words = sys.argv[1:]
    held = [connect() for _ in range(int(words[0]))] if job == "hold" else []
    if job == "raw":
        converse(connect(), bytes.fromhex(words[0]))
    else:
        converse(connect(), request("box", "", "echo served") if held else request(*words))


main()
