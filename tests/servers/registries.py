"""An npm registry, a Python package index and a git host, each serving a folder of sources."""

import base64
import gzip
import hashlib
import io
import json
import os
import subprocess
import tarfile
import zipfile


def not_found(request):
    request.reply('{"error": "not found"}\n', "application/json", 404)


def tarball(folder):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        archive.add(folder, "package")
    return gzip.compress(data.getvalue(), mtime=0)


def npm(request):
    name, _, file = request.path[1:].partition("/-/")
    folder = request.folder / "npm" / name
    if not name or not (folder / "package.json").is_file():
        return not_found(request)
    archive = tarball(folder)
    if file:
        return request.reply(archive, "application/octet-stream")
    manifest = json.loads((folder / "package.json").read_text())
    version = manifest["version"]
    manifest["hasInstallScript"] = "postinstall" in manifest.get("scripts", {})
    manifest["dist"] = {
        "tarball": f"{request.scheme}://{request.seen['host']}/{name}/-/{name}-{version}.tgz",
        "integrity": "sha512-" + base64.b64encode(hashlib.sha512(archive).digest()).decode(),
    }
    listing = {"name": name, "dist-tags": {"latest": version}, "versions": {version: manifest}}
    return request.reply(json.dumps(listing), "application/json")


def wheel(module):
    info = f"{module.stem}-1.0.dist-info"
    files = {
        module.name: module.read_text(),
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {module.stem}\nVersion: 1.0\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{name},,\n" for name in [*files, f"{info}/RECORD"])
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, text in files.items():
            archive.writestr(zipfile.ZipInfo(name), text)
    return data.getvalue()


def pip(request):
    name, _, file = request.path.removeprefix("/simple/").partition("/")
    module = request.folder / "pip" / f"{name}.py"
    if not module.is_file():
        return not_found(request)
    if file:
        return request.reply(wheel(module), "application/octet-stream")
    file = f"{name}-1.0-py3-none-any.whl"
    digest = hashlib.sha256(wheel(module)).hexdigest()
    return request.reply(f'<!DOCTYPE html><a href="{file}#sha256={digest}">{file}</a>', "text/html")


def git(request):
    if request.path.startswith("/private") and "Authorization" not in request.headers:
        request.send_response(401)
        request.send_header("WWW-Authenticate", 'Basic realm="git"')
        request.send_header("Content-Length", "0")
        request.end_headers()
        return
    path, _, query = request.path.partition("?")
    variables = {
        "PATH": os.environ["PATH"],
        "GIT_PROJECT_ROOT": str(request.folder / "git"),
        "GIT_HTTP_EXPORT_ALL": "1",
        "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
        "REMOTE_USER": "tester",
        "REQUEST_METHOD": request.command,
        "PATH_INFO": path,
        "QUERY_STRING": query,
        "CONTENT_TYPE": request.headers.get("Content-Type", ""),
        "CONTENT_LENGTH": str(len(request.body)),
        "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
    }
    backend = subprocess.run(
        ["git", "http-backend"], input=request.body, env=variables, capture_output=True, check=False
    )
    head, _, body = backend.stdout.partition(b"\r\n\r\n")
    fields = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
    status = int(fields.get("Status", "200").split()[0])
    request.reply(body, fields.get("Content-Type", "text/plain"), status)
