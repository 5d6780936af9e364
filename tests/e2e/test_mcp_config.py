"""Config files for MCP servers."""

import json

from mcp_server import stdio
from toolbox import ToolboxTest


class Config(ToolboxTest):
    def shown_arguments(self, *arguments, **options):
        entry = {"command": "sh", "args": ["-c", 'printf "<%s>" "$@"', "sh", *arguments]}
        return self.failures({"one": entry}, **options)["one"].partition("output: ")[2]

    def test_variables(self):
        arguments = (
            "${A}-${env:A}",
            "${B:-b}${EMPTY:-e}${A:-no}${EMPTY}",
            "$A ${1} ${A%x} ${",
            5,
            True,
        )
        shown = self.shown_arguments(
            *arguments, "${KEY}", env={"A": "a", "EMPTY": "", "KEY": "k" * 8}
        )
        self.assertEqual(shown, "<a-a><bea><$A ${1} ${A%x} ${><5><true><[hidden]>")

    def test_files_as_editors_save_them(self):
        text = """{ // servers
            "servers": {"é😀//": {"command": "no/*such*/\\",}", /* none, */ "args": ["a",],},},
        }"""
        marked = "\ufeff" + text.replace("\n", "\r\n")
        wide = "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"
        failure = 'cannot run no/*such*/",}: No such file or directory'
        for content in (form.encode(name) for form in (text, marked) for name in ("utf-8", *wide)):
            servers = self.open(self.write("mcp.json", content)).wait()["servers"]
            self.assertEqual(servers, [{"name": "é😀//", "status": "failed", "failure": failure}])

    def test_files_that_are_refused(self):
        many = {str(number): {} for number in range(65)}
        for content, cause in [
            ('{"mcpServers": {\n"a": {"key": 1 "s3cr3t"}}}', "line 2 is not valid JSON"),
            ('{"mcpServers": {"a": {}, "a": {}}}', "duplicate"),
            ('{"mcpServers": {"é": {}}}'.encode("latin-1"), "save it as UTF-8"),
            ("{}".encode("utf-16") + b"\0\xd8", "save it as UTF-8"),
            ("[]", "should hold a JSON object"),
            ('{"mcpServers": []}', '"mcpServers" should be an object'),
            ('{"time": {"command": "x"}}', 'has no "mcpServers"'),
            (json.dumps({"servers": many}), "more than 64 servers"),
        ]:
            result = self.finish(self.driver(self.write("bad.json", content)))
            self.assert_fails(result, "bad.json: ", cause)
            self.assertNotIn("s3cr3t", result.stderr)
        self.assert_fails(self.finish(self.driver("gone.json")), "gone.json: No such file")

    def test_a_wrong_entry_fails_only_its_server(self):
        url, command = {"url": self.http().url}, {"command": "true"}
        cases = [
            (3, "an object is expected"),
            ({}, 'needs a "command" or a "url"'),
            ({"command": ["a"]}, '"command": a string is expected'),
            ({"command": ""}, '"command": is empty'),
            (command | url, '"url": a server has one command or one URL'),
            (command | {"args": "a"}, '"args": a list of strings'),
            (command | {"args": ["a", {}]}, '"args": item 2: a string'),
            (command | {"env": {"K": "${UNSET}"}}, '"env": K: the variable UNSET is not set'),
            (command | {"env": {"K": "${input:key}"}}, '"env": K: ${input:...} is not supported'),
            (command | {"envFile": ".env"}, '"envFile": is not supported'),
            (command | {"timeout": "60s"}, '"timeout": a positive number of milliseconds'),
            (command | {"disabled": "true"}, '"disabled": true or false'),
            (command | {"excludeTools": "a"}, '"excludeTools": a list of tool names'),
            ({"url": "file:///s3cr3t"}, '"url": a whole URL is expected'),
            (command | {"type": "sse"}, '"type": the old SSE transport is not supported'),
            (command | {"type": "ws"}, '"type": "stdio" or "http"'),
            (command | {"headers": {"K": "s3cr3t\nB: 1"}}, '"headers": K: one line of text'),
            (command | {"headers": {"K: s3cr3t": ""}}, '"headers": a header\'s name is not valid'),
        ]
        entries = {str(number): entry for number, (entry, _) in enumerate(cases)}
        path = self.config(entries | {"good": {"httpUrl": url["url"], "trust": True}})
        *servers, good = self.open(path).wait()["servers"]
        self.assertEqual(good["status"], "ready")
        for server, (_, cause) in zip(servers, cases, strict=True):
            self.assertIn(f'{path}: server "{server["name"]}": {cause}', server["failure"])
            self.assertNotIn("s3cr3t", server["failure"])

    def test_later_files_and_filters(self):
        first = self.config({"a": {}, "b": {}, "c": {"enabled": False}})
        filters = {"includeTools": ["x", "y"], "excludeTools": ["y", "Z"], "timeout": "99000"}
        second = self.config({"b": {"disabled": True}, "a": stdio(tools=list("xyz")) | filters})
        toolbox = self.open(first, self.write("blank.json", "\n"), second)
        self.assertEqual([server["name"] for server in toolbox.wait()["servers"]], ["a"])
        self.assertEqual(toolbox.names(), ["x"])
        warning = toolbox.state()["servers"][0]["warning"]
        self.assertEqual(warning, '"excludeTools" names "Z", but the server has no such tool')

    def test_only_the_users_own_file_is_the_default(self):
        for name in "mcp.json", ".mcp.json", ".vscode/mcp.json":
            self.config({"project": {}}, name)
        state = self.open("--default").state()
        self.assertEqual((state["settled"], state["servers"], state["json"]), (True, [], []))
        self.config({"mine": {}}, ".config/vitro/mcp.json")
        self.assertEqual([s["name"] for s in self.open("--default").wait()["servers"]], ["mine"])
