"""package_registries.py FOLDER ADDRESS: registries with dated versions, on ports 443 and 80.

    npm.test                    npm
    index.test/simple           Python, with its files on files.test
    crates.test/index           Cargo's sparse index, with its crates on crates.test/dl
    go.test                     Go's module proxy, which redirects zips of "big" modules to /blobs
    private.test/repository/npm npm again, for those who have the token in FOLDER/token

While FOLDER/locked exists, all but files.test want that token, bare or as the password of "me".

FOLDER/catalog.jsonl has a line for each version: kind, name, version, age (in seconds, or null for
no date), and perhaps script, needs, padding or fault. Requests are logged in FOLDER/requests.
"""

import base64
import functools
import gzip
import hashlib
import http.server
import io
import json
import ssl
import sys
import tarfile
import threading
import time
import urllib.parse
import zipfile
from pathlib import Path

FOLDER = Path(sys.argv[1])
STARTED = time.time()
PYPI_JSON = "application/vnd.pypi.simple.v1+json"


@functools.lru_cache(maxsize=1)
def catalog(_size):
    packages = {}
    for line in (FOLDER / "catalog.jsonl").read_text().splitlines():
        entry = json.loads(line)
        packages.setdefault((entry["kind"], entry["name"]), {})[entry["version"]] = entry
    return packages


def catalog_size():
    return (FOLDER / "catalog.jsonl").stat().st_size


def versions_of(kind, name):
    return catalog(catalog_size()).get((kind, name), {})


def dated(key, entry):
    if entry["age"] is None:
        return {}
    return {key: time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(STARTED - entry["age"]))}


def tar_of(files):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return gzip.compress(data.getvalue(), mtime=0)


def zip_of(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, text in files.items():
            archive.writestr(zipfile.ZipInfo(name), text)
    return data.getvalue()


def npm_manifest(entry):
    manifest = {"name": entry["name"], "version": entry["version"]}
    if "script" in entry:
        manifest |= {"scripts": {"postinstall": entry["script"]}, "hasInstallScript": True}
    return manifest | {"dependencies": entry.get("needs", {})}


def npm_tarball(entry):
    files = {
        "package/package.json": json.dumps(npm_manifest(entry)),
        "package/index.js": f"module.exports = '{entry['version']}';\n",
    }
    for number in range(entry.get("files", 0)):
        lines = (hashlib.sha256(f"{number} {n}".encode()).hexdigest()[:16] for n in range(128))
        files[f"package/lib/{number}.js"] = "".join(f"exports.a{x} = true;\n" for x in lines)
    return tar_of(files)


def npm_document(versions, base, abbreviated):
    listed, times = {}, {}
    for version, entry in versions.items():
        name = entry["name"]
        tarball = npm_tarball(entry)
        digest = base64.b64encode(hashlib.sha512(tarball).digest()).decode()
        dist = {"tarball": f"{base}/{name}/-/{name.split('/')[-1]}-{version}.tgz"}
        dist |= {"integrity": "sha512-" + digest, "shasum": hashlib.sha1(tarball).hexdigest()}
        listed[version] = npm_manifest(entry) | {
            "dist": dist,
            "readme": 'some "text" ' * (entry.get("padding", 0) // 14),
        }
        times |= dated(version, entry)
    stable = [version for version in versions if "-" not in version]
    tags = {"latest": (stable or list(versions))[-1], "next": list(versions)[-1]}
    document = {"name": name, "dist-tags": tags, "versions": listed}
    return json.dumps(document if abbreviated else document | {"time": times})


def npm(path, base, accept):
    name, _, file = path[1:].partition("/-/")
    versions = versions_of("npm", name)
    if path.startswith("/-/npm/v1/security/"):
        return "{}", "application/json"
    if not versions:
        return None
    if file:
        entry = versions.get(file.removeprefix(name.split("/")[-1] + "-").removesuffix(".tgz"))
        return entry and (npm_tarball(entry), "application/octet-stream")
    document = npm_document(versions, base, accept.startswith("application/vnd.npm."))
    fault = next(iter(versions.values())).get("fault")
    if fault == "huge":
        document = document[:-1] + " " * (129 << 20) + "}"
    return document[:-9] if fault == "cut" else document, "application/json"


def wheel(entry):
    module = entry["name"].replace("-", "_")
    info = f"{module}-{entry['version']}.dist-info"
    files = {
        f"{module}.py": f"VERSION = '{entry['version']}'\n",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {module}\nVersion: {entry['version']}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{name},,\n" for name in [*files, f"{info}/RECORD"])
    return f"{module}-{entry['version']}-py3-none-any.whl", zip_of(files)


def pypi_index(path, _base, accept):
    name = path.removeprefix("/simple/").strip("/")
    versions, files = versions_of("pypi", name), []
    for entry in versions.values():
        file, data = wheel(entry)
        described = {"filename": file, "url": f"https://files.test/packages/ab/cd/{file}"}
        described |= {"hashes": {"sha256": hashlib.sha256(data).hexdigest()}, "size": len(data)}
        files.append(described | dated("upload-time", entry))
    if not files:
        return None
    if PYPI_JSON not in accept or entry.get("fault") == "html":
        return "".join(f'<a href="{f["url"]}">{f["filename"]}</a>' for f in files), "text/html"
    document = {"meta": {"api-version": "1.1"}, "name": name, "versions": list(versions)}
    return json.dumps(document | {"files": files}), PYPI_JSON


def pypi_file(path, _base, _accept):
    name, version = path.rpartition("/")[2].split("-")[:2]
    entry = versions_of("pypi", name.replace("_", "-")).get(version)
    return entry and (wheel(entry)[1], "application/octet-stream")


def crate(entry):
    top = f"{entry['name']}-{entry['version']}"
    manifest = f'[package]\nname = "{entry["name"]}"\nversion = "{entry["version"]}"\n'
    return tar_of({f"{top}/Cargo.toml": manifest, f"{top}/src/lib.rs": ""})


def cargo(path, base, _accept):
    parts = path.split("/")
    if path == "/index/config.json":
        return json.dumps({"dl": f"{base}/dl", "auth-required": (FOLDER / "locked").exists()}), "application/json"
    if parts[1] == "dl":
        entry = versions_of("cargo", parts[2]).get(parts[3])
        return entry and (crate(entry), "application/octet-stream")
    lines = ""
    for version, entry in versions_of("cargo", parts[-1]).items():
        line = {"name": entry["name"], "vers": version, "deps": [], "features": {}, "yanked": False}
        line["cksum"] = hashlib.sha256(crate(entry)).hexdigest()
        lines += json.dumps(line | dated("pubtime", entry)) + "\n"
    return lines and (lines, "text/plain")


def go(path, _base, _accept):
    escaped, _, file = path.removeprefix("/blobs")[1:].partition("/@v/")
    first, *capitals = escaped.split("!")
    name = first + "".join(part[0].upper() + part[1:] for part in capitals)
    versions = versions_of("go", name)
    version, _, suffix = file.rpartition(".")
    if file == "list":
        return versions and ("".join(f"{version}\n" for version in versions), "text/plain")
    if version not in versions:
        return None
    if suffix == "info":
        return json.dumps({"Version": version} | dated("Time", versions[version])), "text/plain"
    if suffix == "mod":
        return f"module {name}\n", "text/plain"
    files = {"go.mod": f"module {name}\n", "lib.go": "package lib\n"}
    return zip_of({f"{name}@{version}/{k}": v for k, v in files.items()}), "application/zip"


SITES = {
    "npm.test": npm,
    "private.test": npm,
    "index.test": pypi_index,
    "files.test": pypi_file,
    "crates.test": cargo,
    "go.test": go,
}


@functools.lru_cache(maxsize=4096)
def answer(site, path, base, accept, compress, _size):
    found = site(path, base, accept)
    if not found:
        return None
    body, kind = found
    if isinstance(body, bytes):
        return body, {"Content-Type": kind}
    body, fields = body.encode(), {"Content-Type": kind, "Cache-Control": "max-age=300"}
    fields["ETag"] = f'"{hashlib.sha1(body).hexdigest()}"'
    if compress:
        return gzip.compress(body, 1), fields | {"Content-Encoding": "gzip"}
    return body, fields


def is_authorized(credentials):
    token = (FOLDER / "token").read_text().strip()
    basic = base64.b64encode(f"me:{token}".encode()).decode()
    return credentials in (token, f"Bearer {token}", f"Basic {basic}")


class Registry(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    scheme = "http"

    def reply(self, status, body=b"", fields=None):
        self.send_response(status)
        for name, value in (fields or {}).items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def serve(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        host, credentials = self.headers["Host"], self.headers.get("Authorization", "")
        with open(FOLDER / "requests", "ab", buffering=0) as log:
            log.write(f"{self.command} {host}{self.path}\n".encode())
        path, base = urllib.parse.unquote(self.path.partition("?")[0]), f"{self.scheme}://{host}"
        if host == "private.test":
            if not is_authorized(credentials):
                return self.reply(401, fields={"WWW-Authenticate": "Bearer"})
            path, base = path.removeprefix("/repository/npm"), base + "/repository/npm"
        elif host != "files.test" and (FOLDER / "locked").exists() and not is_authorized(credentials):
            return self.reply(401, fields={"WWW-Authenticate": 'Basic realm="packages"'})
        if self.command == "PUT":
            return self.reply(201, b"{}", {"Content-Type": "application/json"})
        if host == "go.test" and "/big/" in path and path.endswith(".zip") and "blobs" not in path:
            return self.reply(302, fields={"Location": f"{base}/blobs{path[:-4]}.blob?key=1"})
        compress = "gzip" in self.headers.get("Accept-Encoding", "")
        accept = self.headers.get("Accept", "")
        found = answer(SITES[host], path, base, accept, compress, catalog_size())
        if not found:
            return self.reply(404, b'{"error": "not found"}')
        if found[1].get("ETag", "") == self.headers.get("If-None-Match"):
            return self.reply(304)
        return self.reply(200, *found)

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = serve

    def log_message(self, *arguments):
        pass


class SecureRegistry(Registry):
    scheme = "https"

    def setup(self):
        self.request = TLS.wrap_socket(self.request, server_side=True)
        super().setup()


class Server(http.server.ThreadingHTTPServer):
    request_queue_size = 1024

    def server_bind(self):
        self.socket.bind(self.server_address)  # without the look-up of its own name

    def handle_error(self, request, client_address):
        if not isinstance(sys.exc_info()[1], OSError):
            super().handle_error(request, client_address)


TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
TLS.load_cert_chain(FOLDER / "server.crt", FOLDER / "server.key")
for port, handler in {80: Registry, 443: SecureRegistry}.items():
    threading.Thread(target=Server((sys.argv[2], port), handler).serve_forever, args=[60]).start()
(FOLDER / "ready").touch()
