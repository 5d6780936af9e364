"""vitro's MCP client against the mcp package's servers. Run as a program, this is one of them."""

import json
import socket
import subprocess
import sys
from pathlib import Path
from typing import Annotated

from toolbox import ToolboxTest

PROGRAMS = Path(sys.executable).parent


def make_server():
    import anyio
    from mcp.server.mcpserver import Context, Image, MCPServer
    from pydantic import Field

    server = MCPServer("oracle", log_level="CRITICAL")
    started, cancelled = anyio.Event(), anyio.Event()

    @server.tool()
    def route(
        region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})],
        shard: Annotated[int, Field(json_schema_extra={"x-mcp-header": "Shard"})],
    ) -> str:
        return f"{region} {shard}"

    @server.tool()
    async def version(context: Context) -> str:
        await context.report_progress(1)
        return context.request_context.protocol_version

    @server.tool()
    def picture():
        return Image(data=b"abc", format="png")

    @server.tool()
    async def hang():
        try:
            started.set()
            await anyio.sleep_forever()
        finally:
            cancelled.set()

    @server.tool()
    async def await_hang(to_end: bool) -> str:
        await (cancelled if to_end else started).wait()
        return "seen"

    return server


def serve(transport, era):
    """In the old era the probe never reaches the server, which would answer it."""
    import uvicorn

    if transport == "stdio":
        return make_server().run()
    application = make_server().streamable_http_app()

    async def front(scope, receive, send):
        if era == "old" and (b"mcp-method", b"server/discover") in scope.get("headers", []):
            await send({"type": "http.response.start", "status": 400})
            return await send({"type": "http.response.body"})
        return await application(scope, receive, send)

    config = uvicorn.Config(front, log_level="critical", lifespan="on")
    return uvicorn.Server(config).run([socket.socket(fileno=int(transport))])


class Package(ToolboxTest):
    def check(self, entry, version):
        toolbox = self.serving(entry | {"timeout": 100_000})
        self.assertEqual(toolbox.names(), ["await_hang", "hang", "picture", "route", "version"])
        self.assertEqual(toolbox.text("version"), version)
        for region in "west", " Zürich\n", "":
            self.assertEqual(toolbox.text("route", {"region": region, "shard": 7}), f"{region} 7")
        self.assertIn("shard", toolbox.error("route", {"region": "west"}))
        self.assertEqual(toolbox.text("picture"), "[image, image/png, 3 B, not shown]")
        call = toolbox.start("hang")
        self.assertEqual(toolbox.text("await_hang", {"to_end": False}), "seen")
        toolbox.send("cancel", id=call)
        self.assertEqual(toolbox.text("await_hang", {"to_end": True}), "seen")
        toolbox.close()

    def over_http(self, era):
        listener = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        command = [sys.executable, __file__, str(listener.fileno()), era]
        server = self.enterContext(subprocess.Popen(command, pass_fds=[listener.fileno()]))
        self.addCleanup(server.kill)
        entry = {"url": f"http://127.0.0.1:{listener.getsockname()[1]}/mcp/"}  # which it redirects
        self.serving(entry)  # so that the next probe finds it started
        return entry

    def test_stdio(self):
        env = {"PYTHONPATH": "${PYTHONPATH}"}
        self.env["PYTHONPATH"] = str(Path(__file__).parents[1] / "e2e")
        entry = {"command": sys.executable, "args": ["-B", __file__, "stdio", "new"], "env": env}
        self.check(entry, "2026-07-28")

    def test_new_http(self):
        self.check(self.over_http("new"), "2026-07-28")

    def test_old_http(self):
        self.check(self.over_http("old"), "2025-11-25")

    def test_time_and_git(self):
        subprocess.run(["git", "init", "--quiet", self.folder / "repo"], check=True)
        self.write("repo/new.txt", "")
        servers = {name: {"command": f"{PROGRAMS}/mcp-server-{name}"} for name in ("time", "git")}
        toolbox = self.open(self.config(servers))
        self.assertEqual([server["failure"] for server in toolbox.wait()["servers"]], ["", ""])
        zones = {"source_timezone": "UTC", "target_timezone": "Asia/Tokyo", "time": "01:30"}
        self.assertIn(
            "T10:30", json.loads(toolbox.text("convert_time", zones))["target"]["datetime"]
        )
        self.assertIn("Nowhere", toolbox.error("get_current_time", {"timezone": "Nowhere"}))
        self.assertIn("new.txt", toolbox.text("git_status", {"repo_path": f"{self.folder}/repo"}))


if __name__ == "__main__":
    serve(*sys.argv[1:])
