"""A model behind --api that calls the tools which a message names, and an MCP server for them."""

import json

import mcp_server
from api_server import DONE, Answer, ApiServer, delta, saying
from harness import VitroTest


def calling(*calls, remark=None):
    """Each call is a name, a space and the arguments."""
    pieces = [
        {"index": index, "function": {"name": name, "arguments": arguments}}
        for index, (name, _, arguments) in enumerate(call.partition(" ") for call in calls)
    ]
    return Answer([delta(remark), delta(tool_calls=pieces), delta(finish="tool_calls"), DONE])


def results(body):
    return [message["content"] for message in body["messages"] if message["role"] == "tool"]


def obey(body):
    """Calls what "use CALL; CALL" names, and then repeats the start of the last result."""
    last = body["messages"][-1]
    if last["role"] == "tool":
        return saying("Got ", last["content"][:60])
    if last["content"].startswith("use "):
        return calling(*last["content"].removeprefix("use ").split("; "))
    return saying("Plain.")


class ToolUserTest(VitroTest):
    ADD = 'use add {"a": 2, "b": 3}'

    def setUp(self):
        super().setUp()
        self.server = ApiServer(self)
        self.server.answer = obey
        self.log = self.folder / "mcp.log"
        self.api = ("--api", self.server.url)

    def config(self, name="servers.json", others=None, **options):
        """Returns the flag that names it."""
        servers = {"mock": mcp_server.stdio(log=self.log, **options), **(others or {})}
        return "--mcp-config", self.write(name, json.dumps({"mcpServers": servers}))

    def calls_run(self):
        messages = mcp_server.received(self.log)
        return [m["params"]["name"] for m in messages if m.get("method") == "tools/call"]

    @property
    def last_results(self):
        return results(self.server.bodies[-1])
