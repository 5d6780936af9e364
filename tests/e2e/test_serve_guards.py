"""Who may use `vitro serve`, its limits, clients that stall or leave, and how it stops."""

import json
import signal
import socket

from harness import wait_until
from serving import CHAT, COMPLETIONS, HELLO, ServeTest, read_response, streamed

SERVER_PATIENCE_SECONDS = 60
SHORT = {"messages": HELLO, "max_tokens": 2}


class Access(ServeTest):
    def test_keys_come_from_a_file_or_the_environment_and_health_needs_none(self):
        keys = self.write("keys", "# ours\nfirst-key\r\n\nsecond-key\n")
        for flags, env in (("--api-key-file", keys), {}), ((), {"VITRO_SERVE_KEY": "first-key"}):
            server = self.serve(*flags, env=env)
            self.assertEqual(server.fetch("/health").status, 200)
            for path, body in (CHAT, SHORT), ("/v1/models", None), ("/metrics", None):
                for wrong in {}, {"Authorization": "Bearer first"}, {"X-Api-Key": ""}:
                    self.assert_refused(server.fetch(path, body, wrong), 401, "key")
                for right in {"Authorization": "bearer first-key"}, {"X-Api-Key": "first-key"}:
                    self.assertEqual(server.fetch(path, body, right).status, 200)
            second = server.fetch("/metrics", headers={"X-Api-Key": "second-key"})
            self.assertEqual(second.status, 200 if flags else 401)

    def test_mistakes_show_before_the_model_is_looked_for(self):
        port = self.serve().port
        for flags, cause, status in (
            (("--host", "0.0.0.0", "--port", 0), "needs a key", 2),
            (("--port", port), "choose another --port", 1),
            (("--api-key-file", self.write("none", "\n")), "holds no key", 1),
            (("--allow-origin", "*"), "whole origins", 2),
            (("--allow-host", "localhost:80"), "no port", 2),
        ):
            self.assert_fails(
                self.vitro("serve", "-m", "absent.gguf", *flags), cause, status=status
            )

    def test_host_and_origin(self):
        page = "http://localhost:3000"
        server = self.serve("--allow-host", "ours.localhost", "--allow-origin", page)
        for host in "localhost", "LOCALHOST:1", "127.0.0.2:80", "[::1]:80", "ours.localhost:80":
            self.assertEqual(server.fetch("/health", headers={"Host": host}).status, 200)
        for host in "theirs.localhost", "127.0.0.1.localhost", "localhost:1@a.localhost", "[::1]a":
            self.assert_refused(server.fetch(CHAT, SHORT, {"Host": host}), 403, "--allow-host")
        for origin in "null", page + "0", "http://localhost":
            response = server.fetch(CHAT, SHORT, {"Origin": origin})
            self.assert_refused(response, 403, "--allow-origin")
            self.assertNotIn("Access-Control-Allow-Origin", response.headers)
        asking = {"Origin": page, "Access-Control-Request-Headers": "authorization"}
        preflight = server.fetch(CHAT, headers=asking, method="OPTIONS").headers
        self.assertEqual(preflight["Access-Control-Allow-Headers"], "authorization")
        reply = server.fetch(CHAT, SHORT, {"Origin": page})
        self.assertEqual((reply.status, reply.headers["Access-Control-Allow-Origin"]), (200, page))

    def test_a_prompt_is_neither_logged_nor_stored(self):
        server = self.serve()
        server.chat(messages=[{"role": "user", "content": "my secret"}], max_tokens=2)
        server.fetch(CHAT, b'{"messages": my secret')
        self.assertEqual(self.assert_stops_cleanly(server), "")
        files = [path for path in self.folder.rglob("*") if path.is_file() and path != self.model]
        self.assertEqual([path.name for path in files if "ceilings" not in str(path)], [])


class Limits(ServeTest):
    def test_a_large_body_is_refused_whether_announced_sent_or_chunked(self):
        server = self.serve()
        large = b" " * 4_000_001
        announced = {"Content-Length": str(10**12)}
        for body, headers in (b"", announced), (large, {}), (iter([large]), {}):
            self.assert_refused(server.fetch(CHAT, body, headers), 413, "4000000")
        self.assert_refused(server.fetch("/health", b"x", method="GET"), 400, "only a POST")
        self.assert_stops_cleanly(server)

    def test_a_connection_past_the_limit_is_told_so(self):
        server = self.serve()
        idle = [self.enterContext(server.connect()) for _ in range(384)]
        self.assert_refused(server.fetch("/health"), 503, "connections")
        for connection in idle:
            connection.close()
        wait_until(lambda: server.fetch("/health").status == 200)


class Endless(ServeTest):
    """With a model that does not stop, and a context that would take it an hour to fill."""

    def serve(self, *flags):
        model = self.tiny_model("--say", "again ", "--loop", "--context", 400_000)
        return super().serve("--draft", "off", *flags, model=model)

    def hold(self, server, path=CHAT, **fields):
        connection = server.send(path, {"messages": HELLO} | fields)
        self.addCleanup(connection.close)
        return connection

    def test_a_full_queue_refuses_and_a_client_that_leaves_frees_its_place(self):
        server = self.serve("-np", 1, "--queue", 1)
        long_prompt = {"path": COMPLETIONS, "prompt": [1] * 300_000}
        for fields in {}, {"stream": True}, long_prompt:
            running = self.hold(server, **fields)
            server.await_load(1, 0)
            queued = self.hold(server, stream=True)
            server.await_load(1, 1)
            refusal = server.fetch(CHAT, SHORT)
            self.assert_refused(refusal, 503, "busy", "queue_full")
            self.assertIn("Retry-After", refusal.headers)
            queued.close()
            server.await_load(1, 0)
            waiting = server.send(CHAT, SHORT)
            running.close()
            self.assertEqual(read_response(waiting).status, 200)
        self.assertEqual(server.metrics()["disconnects_total"], 6)
        self.assert_stops_cleanly(server)

    def test_clients_that_do_not_read_or_do_not_finish_hold_up_nobody(self):
        server = self.serve("-np", 2)
        self.hold(server, stream=True, logprobs=True, top_logprobs=20)
        unfinished = self.enterContext(server.connect())
        unfinished.sendall(b"POST /v1/completions HTTP/1.1\r\nContent-Length: 9\r\n\r\n{")
        server.await_load(1, 1)
        self.assertEqual(server.chat(max_tokens=300)["usage"]["completion_tokens"], 300)
        unfinished.close()
        server.await_load(1, 0)

    def test_a_client_that_left_inside_its_request_frees_its_place(self):
        server = self.serve()
        server.process.send_signal(signal.SIGSTOP)  # so that the bytes and the end come as one
        with server.connect() as gone, server.connect() as half_closed:
            gone.sendall(b"POST /v1/completions HTTP/1.1\r\nContent-Length: 9\r\n\r\n{")
            gone.shutdown(socket.SHUT_WR)
            half_closed.sendall(b"GET /health HTTP/1.1\r\n\r\n")
            half_closed.shutdown(socket.SHUT_WR)
            server.process.send_signal(signal.SIGCONT)
            gone.settimeout(SERVER_PATIENCE_SECONDS - 10)
            self.assertEqual(gone.recv(1), b"")
            self.assertIn(b'"ok"', half_closed.makefile("rb").read())
        server.await_load(0, 0)

    def test_sigterm_turns_away_the_queue_and_waits_for_what_runs(self):
        server = self.serve("-np", 1, "--shutdown-timeout", 600)
        endless = self.hold(server)
        server.await_load(1, 0)
        queued = server.send(CHAT, SHORT)
        server.await_load(1, 1)
        server.process.terminate()
        self.assert_refused(read_response(queued), 503, "shutting down")
        self.assertRaises(ConnectionRefusedError, server.connect)
        self.assertIsNone(server.process.poll())
        endless.close()
        self.assertEqual(self.finish(server.process).returncode, 0)

    def test_sigterm_lets_a_reply_finish(self):
        server = self.serve("--shutdown-timeout", 600)
        response = self.hold(server, stream=True, max_tokens=400).getresponse()
        server.process.terminate()
        *events, done, _ = response.read().decode().split("\n\n")
        chunks = [json.loads(event.removeprefix("data: ")) for event in events]
        self.assertEqual(
            (chunks[-1]["choices"][0]["finish_reason"], done), ("length", "data: [DONE]")
        )
        self.assertIn("again again", streamed(chunks))
        self.assertEqual(self.finish(server.process).returncode, 0)

    def test_the_bound_or_a_second_signal_ends_running_replies_with_an_error(self):
        for seconds in 0, 600:
            server = self.serve("-np", 2, "--shutdown-timeout", seconds)
            whole, stream = self.hold(server), self.hold(server, stream=True)
            server.await_load(2, 0)
            server.process.terminate()
            if seconds:
                server.process.send_signal(signal.SIGINT)
            self.assert_refused(read_response(whole), 503, "shutting down")
            last = read_response(stream).text.split("\n\n")[-2].removeprefix("data: ")
            self.assertEqual(json.loads(last)["error"]["code"], "shutting_down")
            self.assertEqual(self.finish(server.process).returncode, 0)
