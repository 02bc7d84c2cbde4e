"""Both ends of a gRPC service on port 50051: `serve PREFIX ADDRESS`, or `call`."""

import queue
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc


def missing(request, context):
    context.abort(grpc.StatusCode.NOT_FOUND, "no such thing")


def serve(prefix, address):
    methods = {
        "Upper": grpc.unary_unary_rpc_method_handler(lambda request, _: request.upper()),
        "Chat": grpc.stream_stream_rpc_method_handler(lambda requests, _: requests),
        "Missing": grpc.unary_unary_rpc_method_handler(missing),
    }
    server = grpc.server(ThreadPoolExecutor(), [grpc.method_handlers_generic_handler("T", methods)])
    identity = (Path(prefix + ".key").read_bytes(), Path(prefix + ".crt").read_bytes())
    server.add_secure_port(address + ":50051", grpc.ssl_server_credentials([identity]))
    server.start()
    server.wait_for_termination()


def call():
    channel = grpc.secure_channel("ok.test:50051", grpc.ssl_channel_credentials())
    print(channel.unary_unary("/T/Upper")(b"unary", timeout=60).decode())
    outgoing = queue.Queue()
    replies = channel.stream_stream("/T/Chat")(iter(outgoing.get, None), timeout=60)
    for message in b"one", b"x" * (2 << 20):
        outgoing.put(message)
        assert next(replies) == message
    outgoing.put(None)
    print(list(replies), replies.code().name)
    for method in "Missing", "Drop":
        try:
            channel.unary_unary("/T/" + method)(b"", timeout=60)
        except grpc.RpcError as error:
            print(error.code().name, error.details())


{"serve": serve, "call": call}[sys.argv[1]](*sys.argv[2:])
