"""control_knock.py NAME: greets picket's control socket of that abstract name as a client would,
and prints whether the greeting was answered."""

import socket
import sys

with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as connection:
    connection.settimeout(30)
    try:
        connection.connect("\0" + sys.argv[1])
    except OSError:
        print("unreachable")
        sys.exit()
    try:
        connection.send(bytes(16))
        print("answered" if connection.recv(16) else "dropped")
    except ConnectionError:
        print("dropped")
