"""A mock of the web and of the Hugging Face Hub, on loopback."""

import hashlib
import json
import re
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlparse

import pytest

COMMIT = "eb7cc18dbfa0f161d93a2b22c7856ca0faafcf2b"
HUB_API = re.compile(r"/api/(datasets|models)/([^/]+/[^/]+)(?:/(revision|tree|paths-info)/[^/]+/?(.*))?")
HUB_FILE = re.compile(r"(?:/datasets)?/([^/]+/[^/]+)/resolve/[^/]+/(.+)")


class Handler(BaseHTTPRequestHandler):
    """Serves `server.files` by path and `server.repositories` as the Hub does. Each of `server.faults` spoils one
    request: a status, "drop" (no answer), "stall" (a late one) or "cut" (half of the body)."""

    def do_GET(self):
        self.server.requests.append((self.path, self.headers))
        self.fault = self.server.faults.pop(0) if self.server.faults else None
        self.form = parse_qs(self.rfile.read(int(self.headers.get("Content-Length", 0))).decode())
        if self.fault == "stall":
            time.sleep(self.server.stall)
        path = unquote(urlparse(self.path).path)
        if self.fault == "drop":
            return
        if isinstance(self.fault, int):
            self.send(self.fault)
        elif path in self.server.files:
            self.send_file(self.server.files[path])
        elif (match := HUB_API.fullmatch(path)) and match[2] in self.server.repositories:
            self.send_listing(*match.groups()[1:])
        elif (match := HUB_FILE.fullmatch(path)) and match[1] in self.server.repositories:
            self.send_file(self.server.repositories[match[1]].get(match[2]))
        else:
            self.send(404, headers={"X-Error-Code": "RepoNotFound"})

    do_HEAD = do_POST = do_GET

    def send_file(self, content):
        if content is None:
            return self.send(404, headers={"X-Error-Code": "EntryNotFound"})
        headers = {"ETag": f'"{hashlib.sha256(content).hexdigest()}"'}
        wanted = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))
        if not wanted:
            return self.send(200, content, headers)
        start, last = int(wanted[1]), int(wanted[2] or len(content) - 1)
        self.send(206, content[start : last + 1], headers | {"Content-Range": f"bytes {start}-{last}/{len(content)}"})

    def send_listing(self, repository, question, folder):
        files = self.server.repositories[repository]
        nodes = {name: {"type": "file", "size": len(content)} for name, content in files.items()}
        nodes |= {name.partition("/")[0]: {"type": "directory"} for name in files if "/" in name}
        if question == "tree":
            deep = "recursive=true" in self.path.lower()
            names = [name for name in nodes if name.rpartition("/")[0] == folder or (deep and not folder)]
            if not names:
                return self.send_file(None)
        elif question == "paths-info":
            names = [name for name in nodes if name in self.form["paths"]]
        else:
            return self.send(200, json.dumps({"id": repository, "sha": COMMIT}).encode())
        self.send(200, json.dumps([nodes[name] | {"path": name, "oid": COMMIT} for name in names]).encode())

    def send(self, status, body=b"", headers=None):
        with suppress(ConnectionError):  # The client may have given up.
            self.send_response(status)
            for name, value in {"Content-Length": len(body), "X-Repo-Commit": COMMIT, **(headers or {})}.items():
                self.send_header(name, str(value))
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(body[: len(body) // 2] if self.fault == "cut" else body)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def running_server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.files, server.repositories = {}, {}
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def server(running_server):
    running_server.faults, running_server.requests = [], []
    running_server.stall = 0
    return running_server
