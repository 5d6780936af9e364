"""A stand-in for an OpenAI-compatible server on the loopback address, which answers as told."""

import json
import socket
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

DONE = b"data: [DONE]\n\n"
HANG = object()  # says no more, until the client hangs up
DROP = object()  # closes the connection in the middle of the body


def event(data):
    return b"data: %b\n\n" % json.dumps(data, ensure_ascii=False).encode()


def delta(content=None, finish=None, **fields):
    return event({"choices": [{"delta": {"content": content, **fields}, "finish_reason": finish}]})


@dataclass
class Answer:
    """Each piece is bytes, HANG, DROP, or a function to call before going on."""

    pieces: list
    status: int = 200
    headers: dict = field(default_factory=dict)


def saying(*words):
    return Answer([*map(delta, words), delta(finish="stop"), DONE])


def refusal(status, message, headers=None):
    return Answer([json.dumps({"error": {"message": message}}).encode()], status, headers or {})


def listing(*names, **fields):
    return Answer([json.dumps({"data": [{"id": name, **fields} for name in names]}).encode()])


@dataclass
class Request:
    path: str
    authorization: str | None
    body: dict | None


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def respond(self, answer):
        self.send_response(answer.status)
        for name, value in ({"Transfer-Encoding": "chunked"} | answer.headers).items():
            self.send_header(name, value)
        self.end_headers()
        for piece in answer.pieces:
            if piece is HANG:
                self.rfile.read(1)
                self.server.hung_up.set()
            if piece is HANG or piece is DROP:
                self.connection.shutdown(socket.SHUT_WR)
                return
            if callable(piece):
                piece()
            else:
                self.wfile.write(b"%x\r\n%b\r\n" % (len(piece), piece))
        self.wfile.write(b"0\r\n\r\n")

    def note(self, body=None):
        self.server.requests.append(Request(self.path, self.headers["Authorization"], body))

    def do_GET(self):
        self.note()
        self.respond(self.server.models)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.note(body)
        answer = self.server.answer
        self.respond(answer(body) if callable(answer) else answer)


class ApiServer(ThreadingHTTPServer):
    """`answer` is an Answer, or a function of the request's body that gives one."""

    def __init__(self, test, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http{'s' if tls else ''}://{self.host}/v1"
        self.models = listing("served")
        self.answer = saying("Hello", " there.")
        self.requests = []
        self.hung_up = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        test.addCleanup(self.server_close)
        test.addCleanup(self.shutdown)

    @property
    def bodies(self):
        return [request.body for request in self.requests if request.body]
