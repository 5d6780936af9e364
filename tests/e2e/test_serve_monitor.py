"""A server's monitor, in `vitro top` and in a chat through --api."""

from api_server import ApiServer, listing
from serving import CHAT, HELLO, ServeTest
from tmux import TerminalTest


class OfAServer(TerminalTest, ServeTest):
    def endless(self):
        model = self.tiny_model("--say", "secret ", "--loop", "--context", 1 << 18)
        return self.serve("-np", 1, model=model)

    def test_top_lists_the_requests_without_their_text(self):
        server = self.endless()
        pid = server.process.pid
        self.launch(pid, command=["top"], size=(80, 24), ready=f"pid {pid}")
        self.see("0 of 1 running")
        connections = [server.send(CHAT, {"messages": HELLO}) for _ in range(2)]
        screen = self.see("1 of 1 running", "1 queued", "decode", "GB/s")
        self.assertNotIn("secret", screen)
        for connection in connections:
            connection.close()
        self.see("0 of 1 running", "0 queued", "2 finished")

    def test_a_chat_shows_its_kernels_while_a_reply_runs(self):
        self.launch("--api", self.endless().url, size=(140, 30))
        self.send("hi")
        self.see("1 of 1 running", "this reply", "logits")
        self.press("C-c")
        self.see("0 of 1 running", "last reply", "logits")
        self.send("/monitor threads")
        self.see("the slowest", "q qkv")
        self.send("/set threads 2")
        self.see("chooses its own threads")


class OfAnotherServer(TerminalTest):
    def routes_asked(self, owner):
        """The stand-in answers /metrics with its list of models, which is no profile."""
        server = ApiServer(self)
        server.models = listing("served", owned_by=owner)
        self.launch("--api", server.url, size=(140, 30))
        self.send("hi")
        self.see_finished_reply("Hello there.", "Kernels are not visible")
        return [request.path for request in server.requests]

    def test_it_is_not_asked_for_a_profile(self):
        self.assertEqual(self.routes_asked("library"), ["/v1/models", CHAT])

    def test_a_profile_that_is_unreadable_is_asked_for_once(self):
        self.assertEqual(self.routes_asked("vitro"), ["/v1/models", "/metrics", CHAT])
