"""A stand-in for the Hugging Face Hub on the loopback address, with faults to switch on.

As the real one does, it redirects large files to a second server, whose ETag is not their hash.
"""

import hashlib
import json
import re
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

REPO = "acme/tiny"
PAGE_SIZE = 2


@dataclass
class Request:
    on_cdn: bool
    method: str
    path: str
    range: str | None
    authorization: str | None


def is_large(path):
    return path.endswith((".gguf", ".safetensors"))


def git_hash(content):
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def send(self, status, body=b"", headers=None):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def send_listing(self, hub, page):
        entries = []
        for path, content in sorted(hub.files.items()):
            size = hub.listed_size or len(content)
            entry = {"type": "file", "path": path, "size": size, "oid": git_hash(content)}
            if is_large(path):
                entry |= {"oid": "0" * 40, "lfs": {"oid": hashlib.sha256(content).hexdigest()}}
            entries.append(entry)
        rest = entries[page * PAGE_SIZE :]
        following = f"{hub.pages_at}/api/models/{REPO}/tree/main?cursor={page + 1}"
        link = {"Link": f'<{following}>; rel="next"'} if len(rest) > PAGE_SIZE else {}
        self.send(200, json.dumps(rest[:PAGE_SIZE]).encode(), link)

    def send_file(self, hub, path, headers):
        content = hub.damage(hub.files[path]) if is_large(path) else hub.files[path]
        status, body = 200, content
        if self.headers["Range"] and hub.honours_ranges:
            start = int(re.fullmatch(r"bytes=(\d+)-", self.headers["Range"])[1])
            status, body = 206, content[start:]
            headers["Content-Range"] = f"bytes {start}-{len(content) - 1}/{len(content)}"
        headers["Content-Length"] = len(body)
        cut = hub.cuts.pop(0) if hub.cuts and is_large(path) and self.command == "GET" else None
        self.send(status, body[:cut], headers)
        if cut is not None:
            hub.may_hang_up.wait()

    def send_fault(self, hub, fault):
        if fault == "cut":
            self.send(200, b"[{", {"Content-Length": 100})
        elif fault == "stall":
            hub.closing.wait()
        elif fault != "drop":
            self.send(fault, b"oops")

    def do_GET(self):
        hub, path = self.server.hub, unquote(self.path)
        on_cdn = self.server is hub.cdn
        headers = self.headers["Range"], self.headers["Authorization"]
        hub.requests.append(Request(on_cdn, self.command, path, *headers))
        file = re.fullmatch(rf"/{REPO}/resolve/(?:main|{hub.commit})/(.*)", path)
        commit = {"X-Repo-Commit": hub.commit}
        token = self.headers["Authorization"]
        if faults := hub.faults.get("cdn" if on_cdn else self.command):
            self.send_fault(hub, faults.pop(0))
        elif token and token == hub.stale_authorization:
            self.send(401)
        elif on_cdn:
            self.send_file(hub, path[1:], {"ETag": f'"{"e" * 64}"'})
        elif hub.refusal and (file or not hub.lists_when_refusing):
            self.send(hub.refusal[0], b"\x1b[2Jrefused", hub.refusal[1])
        elif "/acme/old-name/" in path:
            self.send(307, headers={"Location": self.path.replace("acme/old-name", REPO)})
        elif page := re.fullmatch(rf"/api/models/{REPO}/tree/main\?\w+=(true|\d+)", path):
            self.send_listing(hub, 0 if page[1] == "true" else int(page[1]))
        elif not file or file[1] not in hub.files:
            self.send(404)
        elif is_large(file[1]) and hub.redirects:
            target = address(hub.cdn) + "/" + self.path.split("/", 5)[5]
            self.send(302, b"moved", commit | {"Location": target})
        else:
            self.send_file(hub, file[1], commit)

    do_HEAD = do_GET


class Server(ThreadingHTTPServer):
    def handle_error(self, request, client_address):
        """A client that hangs up early is what several tests are about."""


def address(server):
    return f"http://127.0.0.1:{server.server_port}"


class Hub:
    def __init__(self, files):
        self.files = files
        self.commit = "c" * 40
        self.requests = []
        self.redirects = True
        self.honours_ranges = True
        self.damage = lambda content: content
        self.listed_size = None  # for every file, in place of its own
        self.refusal = None  # (status, headers)
        self.lists_when_refusing = False
        # For "GET", "HEAD" or "cdn": a status, "drop", "cut" or "stall" for each coming request.
        self.faults = {}
        self.stale_authorization = None
        self.closing = threading.Event()
        self.cuts = []  # how many bytes each coming transfer of a large file gets
        self.may_hang_up = threading.Event()  # clear it, and a cut transfer stalls instead
        self.may_hang_up.set()
        self.main, self.cdn = (Server(("127.0.0.1", 0), Handler) for _ in range(2))
        self.endpoint = self.pages_at = address(self.main)
        for server in self.main, self.cdn:
            server.hub = self
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.closing.set()
        self.may_hang_up.set()
        for server in self.main, self.cdn:
            server.shutdown()
            server.server_close()

    def ranges_asked(self):
        return [request.range for request in self.requests if request.on_cdn]
