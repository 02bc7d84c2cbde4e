"""Both ends of a gRPC service on port 50052 that sends a call's Authorization back.

`serve PREFIX ADDRESS`, or `call TOKEN`.
"""

import queue
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc


def chat(requests, context):
    seen = dict(context.invocation_metadata())["authorization"]
    print(seen, flush=True)
    for request in requests:
        yield request.replace(b"?", seen.encode())
    context.abort(grpc.StatusCode.NOT_FOUND, "nothing for " + seen.split()[1])


def serve(prefix, address):
    methods = {"Chat": grpc.stream_stream_rpc_method_handler(chat)}
    handlers = [grpc.method_handlers_generic_handler("T", methods)]
    compress_if_accepted = [("grpc.default_compression_level", 3)]
    server = grpc.server(ThreadPoolExecutor(), handlers, options=compress_if_accepted)
    identity = (Path(prefix + ".key").read_bytes(), Path(prefix + ".crt").read_bytes())
    server.add_secure_port(address + ":50052", grpc.ssl_server_credentials([identity]))
    server.start()
    print("ready", flush=True)
    server.wait_for_termination()


def call(token):
    channel = grpc.secure_channel("ok.test:50052", grpc.ssl_channel_credentials())
    outgoing = queue.Queue()
    metadata = [("authorization", "Bearer " + token)]
    replies = channel.stream_stream("/T/Chat")(iter(outgoing.get, None), 20, metadata)
    for message in b"ping", b"?" + b" " * 200000:
        outgoing.put(message)
        print(next(replies).decode().strip())
    outgoing.put(None)
    print(replies.code().name, replies.details())


{"serve": serve, "call": call}[sys.argv[1]](*sys.argv[2:])
