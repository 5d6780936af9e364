"""Runs a toolbox through tests/support/tools/toolbox.c."""

import json
import os
import queue
import subprocess
import threading
from pathlib import Path

from harness import PATIENCE_SECONDS, ROOT, VitroTest
from mcp_server import HttpServer

DRIVER = Path(os.environ.get("TOOLS", ROOT / "build/tests/support/tools"), "toolbox")


class Toolbox:
    def __init__(self, process):
        self.process, self.calls = process, 0
        self.arriving, self.events = queue.Queue(), []
        self.reader = threading.Thread(target=self.read_events, daemon=True)
        self.reader.start()

    def read_events(self):
        for line in self.process.stdout:
            self.arriving.put(json.loads(line))
        self.arriving.put(None)

    def send(self, do, **fields):
        self.process.stdin.write(json.dumps({"do": do, **fields}).encode() + b"\n")
        self.process.stdin.flush()

    def event(self, is_wanted):
        """Takes the first such event, and keeps the others."""
        while not (found := [event for event in self.events if is_wanted(event)]):
            event = self.arriving.get(timeout=PATIENCE_SECONDS)
            assert event, self.process.stderr.read().decode()
            self.events.append(event)
        self.events.remove(found[0])
        return found[0]

    def state(self, do="state"):
        self.send(do)
        return self.event(lambda event: "state" in event)["state"]

    def wait(self):
        return self.state("wait")

    def names(self):
        return [tool["name"] for tool in self.wait()["tools"]]

    def start(self, name, arguments=None, limit=100_000):
        self.calls += 1
        text = arguments if isinstance(arguments, str) else json.dumps(arguments or {})
        self.send("call", id=self.calls, name=name, arguments=text, limit=limit)
        return self.calls

    def result(self, call):
        return self.event(lambda event: event.get("id") == call)

    def text(self, name, arguments=None, is_error=False, **options):
        result = self.result(self.start(name, arguments, **options))
        assert result["is_error"] == is_error, result
        return result["text"]

    def error(self, name, arguments=None, **options):
        return self.text(name, arguments, is_error=True, **options)

    def close(self):
        """Ends it in order, unless a test has. A sanitizer's report is a failure."""
        if self.process.returncode is None:
            self.process.stdin.close()
            status = self.process.wait(PATIENCE_SECONDS)
            assert status == 0, self.process.stderr.read().decode()
        self.reader.join()


class ToolboxTest(VitroTest):
    def driver(self, *arguments, env=None, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        env = self.env | (env or {})
        process = subprocess.Popen(
            [DRIVER, *arguments], cwd=self.folder, env=env, **pipes, **options
        )
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def open(self, *arguments, **options):
        toolbox = Toolbox(self.driver(*arguments, **options))
        self.addCleanup(toolbox.close)
        return toolbox

    def config(self, servers, name=None):
        name = name or f"mcp-{len(list(self.folder.glob('mcp-*')))}.json"
        return self.write(name, json.dumps({"mcpServers": servers}))

    def serving(self, entry, **options):
        """A toolbox with one server, which has become ready."""
        toolbox = self.open(self.config({"one": entry}), **options)
        self.assertEqual(toolbox.wait()["servers"][0]["failure"], "")
        return toolbox

    def failures(self, servers, **options):
        """Why each of the servers failed to start."""
        state = self.open(self.config(servers), **options).wait()
        self.assertEqual({server["status"] for server in state["servers"]}, {"failed"})
        return {server["name"]: server["failure"] for server in state["servers"]}

    def http(self, **options):
        server = HttpServer(**options)
        self.addCleanup(server.close)
        return server
