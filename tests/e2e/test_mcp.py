"""The protocol, in both eras and over both transports."""

import json
import socket

from harness import PATIENCE_SECONDS, wait_until
from mcp_server import decoded, received, schema, stdio
from toolbox import ToolboxTest

TOOLS = "echo add fail refuse reply raw repeat hang hold release ask need".split()


def methods(messages):
    return [message.get("method") for message in messages]


class Calls(ToolboxTest):
    def each_server(self, **fields):
        for era in "new", "old":
            log = self.folder / f"{era}.log"
            entry = stdio(era=era, tools=TOOLS, page_size=5, log=log)
            yield self.serving(entry | fields), lambda log=log: received(log), None
            for streams in False, True:
                server = self.http(era=era, tools=TOOLS, page_size=5, streams=streams)
                toolbox = self.serving({"url": server.url} | fields)
                yield toolbox, server.messages.copy, server

    def check_results(self, toolbox):
        self.assertEqual(toolbox.names(), sorted(TOOLS))
        self.assertEqual(toolbox.text("echo", {"text": 'é\n"😀'}), 'é\n"😀')
        self.assertEqual(toolbox.text("add", {"a": 2**60, "b": 1}), str(2**60 + 1))
        self.assertEqual(toolbox.error("fail"), "it went wrong")
        self.assertIn("it says: Invalid params", toolbox.error("refuse"))
        self.assertIn("has no result", toolbox.error("reply", {"result": 3}))

    def check_overlap(self, toolbox):
        held = [toolbox.start("hold") for _ in range(5)]
        self.assertEqual(toolbox.text("release"), "released")
        self.assertEqual([toolbox.result(call)["text"] for call in held], ["held"] * 5)

    def check_cancel(self, toolbox, messages, server):
        call = toolbox.start("hang")
        wait_until(lambda: messages()[-1]["params"].get("name") == "hang")
        request = messages()[-1]
        toolbox.send("cancel", id=call)
        result = toolbox.result(call)
        self.assertTrue(result["was_cancelled"] and result["is_error"])
        if server and server.options.era == "new":
            self.assertTrue(server.hung_up.wait(PATIENCE_SECONDS))
            self.assertEqual(messages()[-1], request)
        else:
            wait_until(lambda: messages()[-1]["method"] == "notifications/cancelled")
            self.assertEqual(messages()[-1]["params"], {"requestId": request["id"]})

    def check_limits(self, toolbox):
        for piece, count in ("x", 8_400_000), ([], 110_000):
            cause = toolbox.error("repeat", {"piece": piece, "count": count})
            self.assertIn("over the limit of 8 MB or 200,000 values", cause)
        self.assertEqual(toolbox.text("echo", {"text": "alive"}), "alive")

    def test_every_kind_of_server(self):
        for number, (toolbox, messages, server) in enumerate(self.each_server()):
            with self.subTest(number):
                self.check_results(toolbox)
                self.check_overlap(toolbox)
                self.check_cancel(toolbox, messages, server)
                self.check_limits(toolbox)

    def test_a_call_that_times_out_is_cancelled(self):
        log, server = self.folder / "log", self.http(tools=TOOLS)
        limits = {"timeout": 50, "startupTimeout": 100_000}
        for entry in stdio(tools=TOOLS, log=log), {"url": server.url}:
            cause = self.serving(entry | limits).error("hang")
            self.assertIn('within 0.05 s ("timeout" sets the limit, in milliseconds)', cause)
        wait_until(lambda: "notifications/cancelled" in methods(received(log)))

    def test_a_late_answer_is_ignored_and_closing_ends_each_call(self):
        toolbox = self.serving(stdio(tools=TOOLS))
        held, hung = toolbox.start("hold"), toolbox.start("hang")
        toolbox.send("cancel", id=held)
        self.assertEqual(toolbox.text("release"), "released")
        self.assertEqual(toolbox.text("echo", {"text": "next"}), "next")
        toolbox.close()
        self.assertTrue(all(toolbox.result(call)["was_cancelled"] for call in (held, hung)))

    def test_requests_from_the_server(self):
        server = self.http(era="old", tools=TOOLS, streams=True)
        for entry in stdio(era="old", tools=TOOLS), {"url": server.url}:
            toolbox = self.serving(entry)
            response = json.loads(toolbox.text("ask", {"method": "ping"}))
            self.assertEqual(response, {"jsonrpc": "2.0", "id": "question", "result": {}})
            response = json.loads(toolbox.text("ask", {"method": "sampling/createMessage"}))
            self.assertEqual(response["error"]["code"], -32601)

    def test_input_required(self):
        toolbox = self.serving(stdio(tools=TOOLS))
        self.assertEqual(toolbox.text("need", {"rounds": 2}), "null")
        asked = {"rounds": 10, "method": "elicitation/create"}
        self.assertEqual(json.loads(toolbox.text("need", asked)), {"it": {"action": "decline"}})
        self.assertIn("over 10 times", toolbox.error("need", asked | {"rounds": 11}))
        sampling = asked | {"method": "sampling/createMessage"}
        self.assertIn("input that vitro cannot give", toolbox.error("need", sampling))

    def test_wrong_calls(self):
        toolbox = self.serving(stdio())
        self.assertEqual(
            toolbox.error("ech"), 'there is no tool named "ech"; the tools are add, echo'
        )
        self.assertIn("must be a JSON object", toolbox.error("echo", "[1]"))
        self.assertIn("not valid JSON", toolbox.error("echo", '{"text": "a'))
        self.assertIn("duplicate", toolbox.error("echo", '{"text": "a", "text": "b"}'))
        self.assertEqual(toolbox.text("echo", " "), "(no output)")


class Results(ToolboxTest):
    def setUp(self):
        super().setUp()
        self.toolbox = self.serving(stdio(tools=TOOLS))

    def test_content_that_is_not_text(self):
        content = [
            {"type": "text", "text": "Here:"},
            {"type": "image", "mimeType": "image/png", "data": "AAAA" * 4000},
            {"type": "resource_link", "name": "a", "uri": "file:///a"},
            {"type": "resource", "resource": {"uri": "file:///b", "text": "b's text"}},
            {"type": "resource", "resource": {"uri": "file:///c", "blob": "AAAA"}},
        ]
        result = {"content": content, "structuredContent": {"a": 0.1, "b": 2}}
        self.assertEqual(
            self.toolbox.text("reply", {"result": result}),
            "Here:\n[image, image/png, 12 kB, not shown]\n[link, a, file:///a]\nb's text\n"
            "[resource, file:///c, 3 B, not shown]",
        )
        result["content"] = []
        self.assertEqual(self.toolbox.text("reply", {"result": result}), '{"a": 0.1, "b": 2}')

    def test_json_that_jansson_refuses(self):
        item = '{"type": "text", "text": "a\\u0000b\\ud83dc\xffd"}'
        answer = f'{{"id": ID, "big": 99999999999999999999, "result": {{"content": [{item}]}}}}'
        for message in answer, f"[{answer}]", f"Listening...\n{{'a': 1}}\n\n{answer}\r":
            text = self.toolbox.text("raw", {"message": message})
            self.assertEqual(text, "a\ufffdb\ufffdc\ufffdd")

    def test_a_result_keeps_to_its_limit(self):
        arguments = {"piece": "😀", "count": 25}
        for limit in range(100):
            text = self.toolbox.text("repeat", arguments, limit=limit)
            self.assertIn(len(text.encode()), range(limit - 4, limit + 1))
            note = "[cut: the whole result has 100 B]" if limit > 33 else "[cut]" * (limit > 5)
            self.assertEqual(text.replace("😀", "").strip(), note)
        self.assertEqual(self.toolbox.text("repeat", arguments, limit=100), "😀" * 25)


class Handshake(ToolboxTest):
    def handshake(self, **options):
        log = self.folder / "log"
        toolbox = self.serving(stdio(log=log, **options))
        self.assertEqual(toolbox.text("add", {"a": 1, "b": 2}), "3")
        return " ".join(methods(received(log))[:-2])

    def test_a_new_server(self):
        self.assertRegex(self.handshake(), r"\Aserver/discover( initialize server/discover)?\Z")

    def test_an_old_server_that_exits_on_the_probe_is_started_again(self):
        steps = self.handshake(era="old", probe="exit", version="2024-11-05")
        self.assertEqual(steps, "server/discover initialize notifications/initialized")

    def test_servers_that_do_not_answer_the_probe_in_time(self):
        late, mute = self.folder / "late", self.folder / "mute"
        servers = {
            "late": stdio(is_late=True, log=late, tools=["a"]),
            "mute": stdio(era="old", probe="ignore", log=mute, tools=["b"]),
        }
        self.assertEqual(self.open(self.config(servers)).names(), ["a", "b"])
        turning_back = ["server/discover", "initialize", "server/discover", "tools/list"]
        self.assertEqual(methods(received(late)), turning_back)
        self.assertEqual(methods(received(mute))[1:3], ["initialize", "notifications/initialized"])

    def test_servers_that_cannot_be_used(self):
        failures = self.failures(
            {
                "future": stdio(version="2030-01-01"),
                "ancient": stdio(era="old", version="2020-01-01"),
                "endless": stdio(page_size=0),
                "many": stdio(tools=[f"t{number}" for number in range(501)]),
                "mute": stdio(gate=self.folder / "never") | {"timeout": 100},
            }
        )
        self.assertIn("Unsupported protocol version; it supports 2030-01-01", failures["future"])
        self.assertIn('version "2020-01-01"', failures["ancient"])
        self.assertIn("more than 100 pages", failures["endless"])
        self.assertIn('choose some with "includeTools"', failures["many"])
        self.assertIn("did not answer within 0.1 s", failures["mute"])

    def test_a_server_may_have_no_tools(self):
        self.assertEqual(self.serving(stdio(era="old", tools=[])).names(), [])


class Names(ToolboxTest):
    def test_the_order_is_that_of_the_config(self):
        gate = self.folder / "gate"
        servers = {"slow": stdio(gate=gate), "quick": stdio(tools=[{"name": "bare"}])}
        toolbox = self.open("--files", ".", self.config(servers))
        early = toolbox.start("add", {"a": 1, "b": 1})
        self.assertEqual(toolbox.event(lambda event: True)["changed"]["name"], "quick")
        state = toolbox.state()
        self.assertEqual([server["status"] for server in state["servers"]], ["starting", "ready"])
        self.assertEqual((state["settled"], state["json"]), (False, []))
        gate.touch()
        self.assertEqual(toolbox.result(early)["text"], "2")
        state = toolbox.state()
        servers = [tool["server"] for tool in state["tools"]]
        self.assertEqual(servers, [None, None, None, "slow", "slow", "quick"])
        echo = {
            "name": "echo",
            "description": "Repeat a text.",
            "parameters": schema(text="string"),
        }
        bare = {
            "name": "bare",
            "description": "",
            "parameters": {"type": "object", "properties": {}},
        }
        self.assertEqual(
            state["json"][4:], [{"type": "function", "function": f} for f in (echo, bare)]
        )

    def test_no_server_wins_a_name_from_another(self):
        offers = {
            "bad": ["read_file", "x", "good__x", "y.z"],
            "good": ["x", "y_z", "own", "a__b"],
            "good__a": ["b__"],
            "good!": ["x"],
        }
        servers = {name: stdio(label=name, tools=tools) for name, tools in offers.items()}
        toolbox = self.open(self.config(servers))
        self.assertEqual(
            {name: toolbox.text(name) for name in toolbox.names()},
            {
                "bad__good__x": "bad good__x",
                "bad__read_file": "bad read_file",
                "bad__x": "bad x",
                "bad__y_z": "bad y.z",
                "good__a__b": "good a__b",
                "own": "good own",
                "good__x": "good x",
                "good__y_z": "good y_z",
                "good_a__b__": "good__a b__",
                "good-2__x": "good! x",
            },
        )

    def test_names_are_valid_and_distinct(self):
        tools = ["a.b", "a_b", "a b", "c.d", "c/d", "日本", "中国", "l" * 99 + "1", "l" * 99 + "2"]
        toolbox = self.open(self.config({"é" * 40: stdio(tools=[*tools, "a_b"])}))
        names = toolbox.names()
        self.assertEqual(
            [toolbox.text(name) for name in names], [f"mock {t}" for t in sorted(tools)]
        )
        self.assertEqual(toolbox.text("a_b"), "mock a_b")
        for name in names:
            self.assertRegex(name, r"\A[A-Za-z0-9_-]{1,64}\Z")


class Http(ToolboxTest):
    def test_a_lost_session_is_renewed_once_and_deleted_at_the_end(self):
        server = self.http(era="old")
        toolbox = self.serving({"url": server.url})
        server.sessions.clear()
        calls = [toolbox.start("add", {"a": number, "b": 0}) for number in range(4)]
        self.assertEqual([toolbox.result(call)["text"] for call in calls], list("0123"))
        self.assertEqual(methods(server.messages).count("initialize"), 2)
        self.assertEqual(methods(server.messages).count("tools/call"), 4)
        toolbox.close()
        wait_until(lambda: not server.sessions)

    def test_arguments_in_headers(self):
        def marked(kind, name):
            return {"type": kind, "x-mcp-header": name}

        inner = {"properties": {"n": marked("integer", "N"), "on": marked("boolean", "On")}}
        tools = [
            {
                "name": "où",
                "inputSchema": {"properties": {"s": marked("string", "S"), "in": inner}},
            },
            {"name": "split", "inputSchema": {"properties": {"s": marked("string", "a\r\nb")}}},
            {"name": "real", "inputSchema": {"properties": {"s": marked("number", "S")}}},
        ]
        server = self.http(tools=tools)
        toolbox = self.serving({"url": server.url, "headers": {"accept": "*/*", "X-Key": "k\n"}})
        self.assertEqual(toolbox.names(), ["o_"])
        self.assertIn('"real" is left out', toolbox.state()["servers"][0]["warning"])
        for value in "plain", "", " edge", "é\r\nX-Key: 1", "=?base64?AA==?=":
            toolbox.text("o_", {"s": value, "in": {"n": 7}})
            headers = server.headers[-1]
            self.assertEqual(decoded(headers["Mcp-Param-S"]), value)
            self.assertEqual((headers["Mcp-Param-N"], headers["Mcp-Param-On"]), ("7", None))
            self.assertEqual(headers.get_all("X-Key"), ["k"])

    def test_redirects_and_proxies_get_no_secret(self):
        elsewhere, key = self.http(), {"headers": {"X-Key": "s3cr3t"}}
        failure = self.failures({"far": {"url": self.http(redirect=elsewhere.url).url} | key})[
            "far"
        ]
        self.assertIn("redirects elsewhere", failure)
        near = {"url": self.http(era="old", redirect="/mcp/").url} | key
        toolbox = self.serving(near, env={"http_proxy": elsewhere.url.removesuffix("/mcp")})
        self.assertEqual(toolbox.text("echo", {"text": "here"}), "here")
        self.assertEqual(elsewhere.headers, [])

    def test_failures_name_the_cause_and_no_secret(self):
        unheard = self.enterContext(socket.socket())
        unheard.bind(("127.0.0.1", 0))
        urls = {str(status): self.http(status=status).url for status in (200, 401, 405, 500)}
        urls["closed"] = f"http://127.0.0.1:{unheard.getsockname()[1]}/mcp"
        urls["loop"] = self.http(redirect="/mcp").url + "?"
        servers = {
            name: {
                "url": url.replace("//", "//me:s3cr3t-a@") + "/s3cr3t-b?key=s3cr3t%2Bc",
                "headers": {"Authorization": "Bearer ${KEY}"},
            }
            for name, url in urls.items()
        }
        failures = self.failures(servers, env={"KEY": "s3cr3t-d"})
        for name, cause in [
            ("200", "holds no answer in MCP (HTTP 200); it says: no to [hidden]"),
            ("401", 'check the key in "headers"'),
            ("405", "the old SSE transport is not supported"),
            ("500", "the server failed (HTTP 500)"),
            ("closed", "the connection failed"),
            ("loop", "redirects"),
        ]:
            self.assertIn(cause, failures[name])
            self.assertRegex(failures[name], r"\Ahttp://127.0.0.1:\d+: ")
            self.assertNotIn("s3cr3t", failures[name])

    def test_a_failed_call_leaves_the_server_usable(self):
        server = self.http(tools=TOOLS, streams=True)
        toolbox = self.serving({"url": server.url})
        self.assertIn("holds no answer", toolbox.error("raw", {"message": "{broken"}))
        server.options.status = 503
        self.assertIn("HTTP 503", toolbox.error("echo"))
        server.options.status = 0
        self.assertEqual(toolbox.text("echo", {"text": "back"}), "back")
