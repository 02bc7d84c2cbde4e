"""The pages of every test host that is not a registry."""

import hashlib
import json
from urllib.parse import unquote

BLOCK = b"x" * (1 << 20)


def send_bytes(request, count):
    left = int(count)
    request.begin(200, "application/octet-stream", left)
    while left:
        left -= request.wfile.write(BLOCK[:left])


def redirect(request, target):
    request.send_response(302)
    request.send_header("Location", unquote(target))
    request.send_header("Content-Length", "0")
    request.end_headers()


def list_pull_requests(request, _):
    found = {"totalCount": 1, "nodes": [{"number": 7, "title": "Mend the gate", "state": "OPEN"}]}
    request.reply(json.dumps({"data": {"repository": {"pullRequests": found}}}), "application/json")


PAGES = {
    "bytes": send_bytes,
    "digest": lambda request, _: request.reply(hashlib.sha256(request.body).hexdigest() + "\n"),
    "echo": lambda request, _: request.reply(json.dumps(request.seen) + "\n", "application/json"),
    "graphql": list_pull_requests,
    "redirect": redirect,
    "status": lambda request, code: request.reply(f"status {code}\n", status=int(code)),
}


def serve(request):
    page, _, rest = request.path[1:].partition("/")
    if page := PAGES.get(page.partition("?")[0]):
        page(request, rest)
    else:
        request.reply(f"hello from {request.seen['host']}\n")
