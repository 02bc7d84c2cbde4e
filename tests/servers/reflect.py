"""reflect.py FOLDER ADDRESS: an HTTPS server on port 443 that sends a request's Authorization back.

/head in the status line and fields; /split a byte to a chunk; /gzip compressed if that was asked
for, and /always-gzip regardless; /range as far as Range or X-Range says; /events in a stream that
stays open; /socket in WebSocket fragments. /remembered gives the one that /remember was sent.
"""

import gzip
import http.server
import ssl
import sys


class Reflect(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    remembered = b""

    def begin(self, status, fields, phrase=None):
        self.send_response(status, phrase)
        for name, value in fields.items():
            self.send_header(name, value)
        self.end_headers()

    def reply(self, body, status=200, fields=(), phrase=None):
        self.begin(status, {"Content-Length": len(body), **dict(fields)}, phrase)
        self.wfile.write(body)

    def stream(self, chunks):
        self.begin(200, {"Transfer-Encoding": "chunked"})
        for chunk in chunks:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))

    def do_GET(self):
        text = self.headers.get("Authorization", "")
        body = text.encode()
        wanted = self.headers.get("Range") or self.headers.get("X-Range")
        accepts_gzip = "gzip" in self.headers.get("Accept-Encoding", "")
        if self.path == "/head":
            fields = {"X-Seen": text, text.split()[-1]: "a name", "Set-Cookie": "session=1"}
            self.reply(b"", fields=fields, phrase=text)
        elif self.path == "/split":
            self.stream([bytes([byte]) for byte in body] + [b""])
        elif self.path == "/always-gzip" or (self.path == "/gzip" and accepts_gzip):
            self.reply(gzip.compress(body), fields={"Content-Encoding": "gzip"})
        elif self.path == "/range" and wanted:
            first, last = map(int, wanted.removeprefix("bytes=").split("-"))
            fields = {"Content-Range": f"bytes {first}-{last}/{len(body)}"}
            self.reply(body[first : last + 1], 206, fields)
        elif self.path == "/events":
            self.stream([b"data: " + body + b"\n\n", b"data: " + body[:14] + b"\n\n"])
        elif self.path == "/socket":
            fields = {"Upgrade": "websocket", "Connection": "Upgrade"}
            if extensions := self.headers.get("Sec-WebSocket-Extensions"):
                fields["Sec-WebSocket-Extensions"] = extensions
            self.begin(101, fields)
            self.wfile.write(b"\x01\x0e" + body[:14])
            self.wfile.write(bytes([0x80, len(body) - 14]) + body[14:])
            self.close_connection = True
        else:
            if self.path == "/remember":
                Reflect.remembered = body
            self.reply(Reflect.remembered if self.path == "/remembered" else body)

    def log_message(self, *arguments):
        pass


folder, address = sys.argv[1:]
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain(f"{folder}/server.crt", f"{folder}/server.key")
server = http.server.ThreadingHTTPServer((address, 443), Reflect)
server.socket = tls.wrap_socket(server.socket, server_side=True)
print("ready", flush=True)
server.serve_forever()
