"""Keys and pastes that come before the model has loaded."""

import threading

from api_server import ApiServer
from tmux import TerminalTest, rows


class Loading(TerminalTest):
    def setUp(self):
        super().setUp()
        self.server = ApiServer(self)
        asked, self.loaded = threading.Event(), threading.Event()
        self.addCleanup(self.loaded.set)
        self.server.models.pieces[:0] = asked.set, self.loaded.wait
        self.launch("--api", self.server.url, ready="")
        self.wait_until(asked.is_set, "the request for the models")

    def test_a_paste_is_one_draft(self):
        self.paste("private\n/quit\nend")
        self.loaded.set()
        self.see(rows("> private", "/quit", "end"))
        self.assertEqual(self.server.bodies, [])

    def test_ctrl_c_restores_the_terminal(self):
        self.press("C-c")
        self.assert_exits(130)
