"""A scripted language model: model.py PORT FOLDER.

FOLDER/calls.json is a list of [tool, input]. Each request that offers tools gets the next call,
and at the end the word "finished". FOLDER/results.json has the text of each result so far, and
FOLDER/tools.json the tools on offer. It speaks the streaming forms of /messages, /chat/completions,
/responses and :streamGenerateContent.
"""

import json
import re
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

FOLDER = Path(sys.argv[2])


def text_of(content):
    if isinstance(content, list):
        return "".join(part.get("text", "") for part in content)
    return content or ""


def results_in(request):
    for item in request.get("contents", []):
        for part in item["parts"]:
            if "functionResponse" in part:
                yield "".join(map(str, part["functionResponse"]["response"].values()))
    for item in request.get("messages") or request.get("input") or []:
        if item.get("role") == "tool":
            yield text_of(item["content"])
        elif item.get("type", "").endswith("_call_output"):
            yield text_of(item["output"])
        elif isinstance(item.get("content"), list):
            for part in item["content"]:
                if part.get("type") == "tool_result":
                    yield text_of(part.get("content"))


def messages(call, name):
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": name, "type": "message", "role": "assistant", "content": [], "usage": usage}
    if call:
        block = {"type": "tool_use", "id": name, "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "finished"}
    reason = "tool_use" if call else "end_turn"
    yield {"type": "message_start", "message": {**message, "model": "scripted"}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def completions(call, name):
    delta = {"role": "assistant", "content": "finished"}
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        tool = {"index": 0, "id": name, "type": "function", "function": function}
        delta = {"role": "assistant", "tool_calls": [tool]}
    reason = "tool_calls" if call else "stop"
    yield {"id": name, "choices": [{"index": 0, "delta": delta}]}
    yield {"id": name, "choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}


def responses(call, name):
    text = [{"type": "output_text", "text": "finished"}]
    item = {"type": "message", "role": "assistant", "content": text}
    if call and isinstance(call[1], str):
        item = {"type": "custom_tool_call", "call_id": name, "name": call[0], "input": call[1]}
    elif call:
        arguments = json.dumps(call[1])
        item = {"type": "function_call", "call_id": name, "name": call[0], "arguments": arguments}
    yield {"type": "response.created", "response": {"id": name}}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": name}}


def generated(call, name):
    part = {"text": "finished"}
    if call:
        part = {"functionCall": {"id": name, "name": call[0], "args": call[1]}}
    yield {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}


DIALECTS = {
    "messages": messages,
    "completions": completions,
    "responses": responses,
    "streamGenerateContent": generated,
}


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        dialect = DIALECTS.get(re.split("[/:]", self.path.split("?")[0])[-1])
        if not dialect:
            return self.send_error(404)
        results, calls = list(results_in(request)), []
        if request.get("tools"):
            (FOLDER / "results.json").write_text(json.dumps(results))
            (FOLDER / "tools.json").write_text(json.dumps(request["tools"]))
            calls = json.loads((FOLDER / "calls.json").read_text())[len(results) :]
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in dialect(calls[0] if calls else None, f"call_{len(results)}"):
            label = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{label}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass


ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Model).serve_forever()
