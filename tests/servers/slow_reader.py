"""slow_reader.py (listen|connect) ADDRESS PORT RATE: reads one connection slowly.

It reads RATE bytes a second, or nothing at all if that is 0. At the end it prints how many bytes
came, and "end" or "reset". As a client it first shuts down writing, as `nc -N` does.
"""

import signal
import socket
import sys
import time

role, address, port, rate = sys.argv[1], sys.argv[2], int(sys.argv[3]), int(sys.argv[4])
peer = socket.socket()
peer.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
peer.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 65536)
if role == "listen":
    peer.bind((address, port))
    peer.listen()
    print("ready", flush=True)
    peer = peer.accept()[0]
else:
    peer.connect((address, port))
    peer.shutdown(socket.SHUT_WR)
if not rate:
    signal.pause()
total = 0
try:
    while data := peer.recv(65536):
        total += len(data)
        time.sleep(len(data) / rate)
    print(total, "end")
except ConnectionResetError:
    print(total, "reset")
