"""A running `vitro serve` on a free port of loopback, and a small client of it."""

import http.client
import json
import re
import socket
from typing import NamedTuple

from harness import PATIENCE_SECONDS, VitroTest, wait_until

CHAT, COMPLETIONS = "/v1/chat/completions", "/v1/completions"
HELLO = [{"role": "user", "content": "hi"}]
WEATHER = {
    "type": "function",
    "function": {
        "name": "weather",
        "parameters": {
            "type": "object",
            "properties": {"city": {"enum": ["Oslo", "Rome"]}},
            "required": ["city"],
            "additionalProperties": False,
        },
    },
}
TOOL_TEMPLATE = """
{%- if tools %}<|im_start|>system
{% for tool in tools %}{{ tool | tojson }}{% endfor %}<|im_end|>
{% endif %}
{%- for message in messages %}<|im_start|>{{ message.role }}
{{ message.content }}
{%- for call in message.tool_calls or [] %}<tool_call>
{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}
</tool_call>{% endfor %}<|im_end|>
{% endfor %}{{ note }}<|im_start|>assistant
"""


class Response(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def json(self):
        return json.loads(self.text)

    @property
    def events(self):
        """What a stream has before its [DONE], which must be there."""
        *events, done, rest = self.text.split("\n\n")
        assert (done, rest) == ("data: [DONE]", ""), self.text[-300:]
        return [json.loads(event.removeprefix("data: ")) for event in events]


def read_response(connection):
    try:
        response = connection.getresponse()
        return Response(response.status, response.headers, response.read().decode())
    finally:
        connection.close()


class Client:
    def __init__(self, process):
        """Waits for the line in which the process says where it listens."""
        self.process = process
        said = ""
        while not (found := re.search(r"serving .* at (http://127\.0\.0\.1:(\d+)/v1)", said)):
            line = process.stderr.readline().decode()
            assert line, said
            said += line
        self.url, self.port = found[1], int(found[2])

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), PATIENCE_SECONDS)

    def send(self, path, body=None, headers=None, method=None):
        """Returns the connection, with its response unread."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_SECONDS)
        data = json.dumps(body) if isinstance(body, dict) else body
        connection.request(method or ("GET" if body is None else "POST"), path, data, headers or {})
        return connection

    def fetch(self, path, body=None, headers=None, method=None):
        return read_response(self.send(path, body, headers, method))

    def answer(self, path, body):
        response = self.fetch(path, body)
        assert response.status == 200, response.text
        return response.events if body.get("stream") else response.json

    def chat(self, **fields):
        return self.answer(CHAT, {"messages": HELLO} | fields)

    def complete(self, prompt, **fields):
        return self.answer(COMPLETIONS, {"prompt": prompt} | fields)

    def metrics(self):
        lines = self.fetch("/metrics").text.splitlines()
        pairs = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
        return {name.removeprefix("vitro_"): float(value) for name, value in pairs}

    def await_load(self, running, waiting):
        def load():
            metrics = self.metrics()
            return metrics["num_requests_running"], metrics["num_requests_waiting"]

        wait_until(lambda: load() == (running, waiting))


def content(reply):
    return reply["choices"][0]["message"]["content"]


def streamed(events, key="content"):
    return "".join(choice["delta"].get(key, "") for event in events for choice in event["choices"])


class ServeTest(VitroTest):
    def serve(self, *flags, model=None, **options):
        self.model = model or self.tiny_model()
        flags = ("-m", self.model, "--port", 0, "-t", 1, *flags)
        return Client(self.start("serve", *flags, **options))

    def assert_refused(self, response, status, cause, code=None):
        self.assertEqual(response.status, status, response.text)
        error = response.json["error"]
        self.assertEqual(set(error), {"message", "type", "param", "code"})
        self.assertIn(cause, error["message"])
        if code:
            self.assertEqual(error["code"], code)

    def assert_stops_cleanly(self, server):
        """Under the sanitizers, this also finds leaks. Returns what it said since it started."""
        server.process.terminate()
        result = self.finish(server.process)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stderr
