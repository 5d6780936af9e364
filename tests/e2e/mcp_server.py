"""A stand-in for an MCP server, over stdio or over HTTP on the loopback address.

    config = {"mcpServers": {"near": stdio(era="old", log=path), "far": {"url": http.url}}}

`stdio(**options)` is an entry for a config, and `HttpServer(**options)` serves until it is closed.
The options are the fields of `Options`. By default a server offers `echo` and `add`; `tools` names
others, among them the misbehaving `tool_*` methods of `Server`.
"""

import base64
import json
import os
import queue
import select
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

NEW = "2026-07-28"
META = "io.modelcontextprotocol/"
SILENCE = object()  # as a tool's result: no answer is sent


def schema(**types):
    properties = {name: {"type": kind} for name, kind in types.items()}
    return {"type": "object", "properties": properties, "required": list(types)}


USUAL_TOOLS = {
    "echo": {"description": "Repeat a text.", "inputSchema": schema(text="string")},
    "add": {"description": "Add two numbers.", "inputSchema": schema(a="number", b="number")},
}


@dataclass
class Options:
    era: str = "new"  # "new" or "old"
    tools: list = field(default_factory=lambda: list(USUAL_TOOLS))  # names, or whole definitions
    label: str = "mock"  # a tool with no method answers "LABEL NAME"
    log: str | None = None  # a file that gets each message received, as a line of JSON
    version: str = "2025-06-18"  # that an old server speaks, or a new one if it is later
    probe: str = "refuse"  # what an old server does on server/discover: refuse, ignore or exit
    page_size: int = 1000  # zero gives pages without end
    # stdio only
    gate: str | None = None  # it starts once this file exists
    is_late: bool = False  # it answers nothing until two messages have come
    is_stubborn: bool = False  # it ignores SIGTERM and the end of its input
    # HTTP only
    streams: bool = False  # it answers with events rather than JSON
    status: int = 0  # it answers every POST with this, and repeats the request's secrets
    redirect: str | None = None  # where requests for /mcp are sent


def stdio(**options):
    arguments = ["-S", "-B", str(Path(__file__).resolve()), json.dumps(options, default=str)]
    return {"command": sys.executable, "args": arguments}


def received(log):
    """The messages in a server's log so far."""
    text = Path(log).read_text() if Path(log).exists() else ""
    return [json.loads(line) for line in text.split("\n")[:-1]]


def text(words, **fields):
    return {"content": [{"type": "text", "text": words}], **fields}


class Refusal(Exception):
    def __init__(self, code, message, **data):
        self.error = {"code": code, "message": message, "data": data}


@dataclass
class Call:
    id: int
    params: dict
    write: object  # sends bytes as one message

    def send(self, **message):
        self.write(json.dumps({"jsonrpc": "2.0", **message}).encode())


class Server:
    def __init__(self, **options):
        self.options = Options(**options)
        self.messages = []
        self.responses = queue.Queue()
        self.released = threading.Event()
        self.is_initialized = False

    def note(self, message):
        self.messages.append(message)
        if self.options.log:
            with open(self.options.log, "a") as log:
                log.write(json.dumps(message) + "\n")
        if "method" not in message:
            self.responses.put(message)
        self.is_initialized |= message.get("method") == "notifications/initialized"

    def answer(self, message, write):
        call = Call(message["id"], message.get("params", {}), write)
        try:
            result = self.result(message["method"], call)
        except Refusal as refusal:
            call.send(id=call.id, error=refusal.error)
        else:
            if result is not SILENCE:
                call.send(id=call.id, result=result)

    def result(self, method, call):
        options = self.options
        if options.era == "new":
            meta, version = call.params.get("_meta", {}), max(NEW, options.version)
            if meta.get(META + "protocolVersion") != version:
                raise Refusal(-32022, "Unsupported protocol version", supported=[version])
            if META + "clientCapabilities" not in meta:
                raise Refusal(-32602, "No capabilities")
            if method == "server/discover":
                return {"supportedVersions": [version], "capabilities": {"tools": {}}}
        elif method == "initialize":
            capabilities = {"tools": {}} if options.tools else {}
            return {"protocolVersion": options.version, "capabilities": capabilities}
        elif not self.is_initialized:
            if options.probe == "exit":
                os._exit(1)
            if options.probe == "ignore":
                return SILENCE
            raise Refusal(-32600, "Not initialized")
        if method == "tools/list" and options.tools:
            return self.page(call.params.get("cursor"))
        if method == "tools/call":
            name = call.params["name"]
            if tool := getattr(self, f"tool_{name}", None):
                return tool(call, **call.params["arguments"])
            return text(f"{options.label} {name}")
        raise Refusal(-32601, "Method not found")

    def page(self, cursor):
        """The second page's cursor is empty, which is not the end."""
        number, size = 0 if cursor is None else len(cursor) + 1, self.options.page_size
        tools = [
            {"name": tool, **USUAL_TOOLS.get(tool, {"inputSchema": schema()})}
            if isinstance(tool, str)
            else tool
            for tool in self.options.tools[number * size : (number + 1) * size]
        ]
        is_last = (number + 1) * size >= len(self.options.tools)
        return {"tools": tools} | ({} if is_last else {"nextCursor": "x" * number})

    def tool_echo(self, call, **arguments):
        return text(arguments.get("text", ""))

    def tool_add(self, call, a, b):
        return text(str(a + b))

    def tool_fail(self, call):
        return text("it went wrong", isError=True)

    def tool_refuse(self, call, message="Invalid params"):
        raise Refusal(-32602, message)

    def tool_reply(self, call, result):
        return result

    def tool_raw(self, call, message):
        """Sends these bytes, written as Latin-1, with the request's id in place of ID."""
        call.write(message.replace("ID", str(call.id)).encode("latin-1"))
        return SILENCE

    def tool_repeat(self, call, piece, count):
        """The piece is repeated in the text, or in the structured content if it is no string."""
        if isinstance(piece, str):
            return text(piece * count)
        return {"structuredContent": {"pieces": [piece] * count}}

    def tool_hang(self, call):
        return SILENCE

    def tool_hold(self, call):
        self.released.wait()
        return text("held")

    def tool_release(self, call):
        self.released.set()
        return text("released")

    def tool_ask(self, call, method):
        """Sends a request of its own, and returns the response."""
        call.send(method="notifications/message", params={"level": "info", "data": "asking"})
        call.send(id="question", method=method)
        return text(json.dumps(self.responses.get()))

    def tool_need(self, call, rounds, method=None):
        done = int(call.params.get("requestState", 0))
        if done == rounds:
            return text(json.dumps(call.params.get("inputResponses")))
        asked = {"inputRequests": {"it": {"method": method}}} if method else {}
        return {"resultType": "input_required", "requestState": str(done + 1), **asked}


class StdioServer(Server):
    def __init__(self, **options):
        super().__init__(**options)
        self.writing = threading.Lock()

    def write(self, message):
        with self.writing:
            sys.stdout.buffer.write(message + b"\n")
            sys.stdout.buffer.flush()

    def serve(self):
        if self.options.is_stubborn:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
        while self.options.gate and not Path(self.options.gate).exists():
            time.sleep(0.01)
        waiting = []
        for count, line in enumerate(sys.stdin.buffer, 1):
            message = json.loads(line)
            self.note(message)
            if "id" in message and "method" in message:
                waiting.append(message)
            while waiting and (count > 1 or not self.options.is_late):
                self.take(waiting.pop(0))
        self.note({"method": "end of input"})
        while self.options.is_stubborn:
            signal.pause()
        os._exit(0)

    def take(self, request):
        if request["params"].get("name") in ("hold", "ask", "flood"):
            threading.Thread(target=self.answer, args=(request, self.write), daemon=True).start()
        else:
            self.answer(request, self.write)

    def tool_die(self, call, words="", status=3):
        os.write(2, words.encode())
        os._exit(status) if status >= 0 else os.kill(os.getpid(), -status)

    def tool_deafen(self, call, closes=False):
        """Answers, and never reads again."""
        if closes:
            os.close(0)
        call.send(id=call.id, result=text("deaf"))
        while True:
            signal.pause()

    def tool_flood(self, call, descriptor, piece, megabytes):
        block = (piece * (1_000_000 // len(piece))).encode()
        with self.writing, open(descriptor, "wb", closefd=False) as stream:
            for _ in range(megabytes):
                stream.write(block)
            stream.write(b"\n")
        return text("flooded")

    def tool_spawn(self, call):
        """Starts a child that only SIGKILL ends and that keeps our output open. Gives both ids."""
        child = subprocess.Popen(["sh", "-c", "trap '' TERM INT IO; exec sleep 600"])
        return text(f"{os.getpid()} {child.pid}")

    def tool_pid(self, call):
        return text(str(os.getpid()))


def decoded(value):
    if value and value.startswith("=?base64?"):
        return base64.b64decode(value[9:-2]).decode()
    return value


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def respond(self, status, body=b"", **headers):
        self.send_response(status)
        usual = {"Content-Type": "application/json", "Content-Length": len(body)}
        for name, value in (usual | headers).items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def refuse(self, status, words):
        error = {"jsonrpc": "2.0", "id": None, "error": {"code": -32600, "message": words}}
        self.respond(status, json.dumps(error).encode())

    def do_DELETE(self):
        self.server.mock.sessions.discard(self.headers["Mcp-Session-Id"])
        self.respond(200)

    def do_POST(self):
        mock, options = self.server.mock, self.server.mock.options
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        mock.headers.append(self.headers)
        if options.redirect and self.path.partition("?")[0] == "/mcp":
            self.respond(307, Location=options.redirect)
        elif options.status:
            self.refuse(options.status, f"no to {self.headers['Authorization']} at {self.path}")
        elif fault := self.header_fault(message):
            self.refuse(*fault)
        else:
            mock.note(message)
            if "id" in message and "method" in message:
                self.answer(message)
            else:
                self.respond(202)

    def header_fault(self, message):
        mock, headers, params = self.server.mock, self.headers, message.get("params", {})
        if headers.get_all("Accept") != ["application/json, text/event-stream"]:
            return 406, "Not acceptable"
        if mock.options.era == "new":
            version = params.get("_meta", {}).get(META + "protocolVersion")
            sent = headers["MCP-Protocol-Version"], headers["Mcp-Method"], headers["Mcp-Name"]
            if tuple(map(decoded, sent)) != (version, message["method"], params.get("name")):
                return 400, "Header mismatch"
        elif message.get("method") != "initialize":
            if headers["MCP-Protocol-Version"] != mock.options.version:
                return 400, "Bad version"
            if headers["Mcp-Session-Id"] not in mock.sessions:
                return 404, "No such session"
        return None

    def answer(self, request):
        mock, headers, written = self.server.mock, {}, []
        if request["method"] == "initialize":
            headers["Mcp-Session-Id"] = session = f"session-{len(mock.messages)}"
            mock.sessions.add(session)

        def write_event(message):
            written.append(message)
            self.wfile.write(b"event: message\r\ndata: %b\r\n\r\n" % message)

        def write_body(message):
            written.append(message)
            self.respond(200, message, **headers)

        if mock.options.streams:
            stream = {"Content-Type": "text/event-stream", "Content-Length": None}
            self.respond(200, b": hello\r\n\r\n", Connection="close", **stream, **headers)
        mock.answer(request, write_event if mock.options.streams else write_body)
        if not written:
            select.select([self.connection], [], [])
            mock.hung_up.set()


class HttpServer(Server):
    """`messages` and `headers` hold what it got. Clearing `sessions` ends them."""

    def __init__(self, **options):
        super().__init__(**options)
        self.headers, self.sessions, self.hung_up = [], set(), threading.Event()
        self.http = ThreadingHTTPServer(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self.http.mock, self.http.request_queue_size = self, 128
        self.http.server_bind()
        self.http.server_activate()
        self.url = f"http://127.0.0.1:{self.http.server_port}/mcp"
        threading.Thread(target=self.http.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.released.set()
        self.http.shutdown()
        self.http.server_close()


if __name__ == "__main__":
    StdioServer(**json.loads(sys.argv[1])).serve()
