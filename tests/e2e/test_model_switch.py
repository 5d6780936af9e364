"""Ctrl-C while /model is fetching another model."""

import fcntl
import hashlib

from harness import wait_until
from hub_server import REPO, Hub
from tmux import TerminalTest, rows

CANCELLED = "loading was cancelled"


class Cancelling(TerminalTest):
    def stall_a_download(self, *flags, **options):
        weights = self.tiny_model("--say", "I am new.", name="new.gguf").read_bytes()
        self.hub = Hub({"t-Q8_0.gguf": weights})
        self.addCleanup(self.hub.close)
        self.hub.cuts = [1000]
        self.hub.may_hang_up.clear()
        self.env |= {"HF_ENDPOINT": self.hub.endpoint, "HF_HUB_OFFLINE": "0"}
        blobs = self.folder / ".cache/huggingface/hub/models--acme--tiny/blobs"
        partial = blobs / f"{hashlib.sha256(weights).hexdigest()}.incomplete"
        self.chat(*flags, **options)
        self.send(f"/model {REPO}")
        wait_until(lambda: partial.exists() and partial.stat().st_size == 1000)

    def test_the_present_model_stays_and_the_download_resumes(self):
        self.stall_a_download()
        self.press("C-c")
        self.see(CANCELLED)
        self.send("hi")
        self.see_finished_reply(rows("you", "hi", "", "model", "Hello there."))
        self.send(f"/model {REPO}")
        self.see("Model: ")
        self.send("again")
        self.see_finished_reply("I am new.")
        self.assertEqual(self.hub.ranges_asked(), [None, "bytes=1000-"])
        self.press("C-d")
        self.assert_exits(0)

    def test_in_line_mode(self):
        self.stall_a_download("--plain", ready="Ctrl-D quits")
        self.press("C-c")
        self.see(CANCELLED)
        self.send("hi")
        self.see("Hello there.")

    def test_while_another_process_is_converting(self):
        checkpoint = self.tiny_model("--checkpoint", name="checkpoint")
        self.output("-m", checkpoint, "-p", "hi", "-n", 1)
        (converted,) = (self.folder / ".cache/vitro").rglob("*.gguf")
        converted.unlink()
        lock = self.enterContext(converted.with_name(".lock").open())
        fcntl.flock(lock, fcntl.LOCK_EX)
        self.chat()
        self.send(f"/model {checkpoint}")
        self.see("waiting for another process")
        self.wait_until(lambda: self.process_status("State") == "S", "vitro to wait")
        self.press("C-c")
        self.see(CANCELLED)
        self.assertEqual([path.name for path in converted.parent.iterdir()], [".lock"])
