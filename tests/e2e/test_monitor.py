"""The monitor in a chat, and alone as `vitro top`."""

import re
import signal
import subprocess
import time

from harness import VitroTest, wait_until
from tmux import TerminalTest

COLOUR = r"\x1b\[(\d+;)*3[0-8][;m]"
VIEWS = {
    "Kernels": "cumul",
    "Threads": "preempt",
    "Roofline": "roof|ceilings",
    "Tokens": "prompt tokens",
    "Summary": "activity ratio",
    "Advice": r"1\. [A-Z]",
}


class InAChat(TerminalTest):
    def test_shares_make_a_whole_and_each_thread_has_a_row(self):
        self.chat("-t", 2, size=(100, 26))
        self.send("hi")
        screen = self.see_finished_reply("Hello there.", "GB/s", "last reply")
        self.assertRegex(screen, r"DECODE [\d.]+ tok/s · [\d.]+ ms/tok")
        decode = screen.partition("PREFILL")[0]
        shares = re.findall(r"│ [a-z][a-z+ ]+[\d.]+ +([\d.]+)%", decode)
        self.assertAlmostEqual(sum(map(float, shares)), 100, delta=len(shares) / 2)
        threads = re.findall(r"│ +(\d) +[\d-]+ +([\d.]+)% +[\d.]+%", screen)
        self.assertEqual([thread for thread, _ in threads], ["0", "1"])
        self.assertGreater(sum(float(work) for _, work in threads), 0)

    def test_it_folds_hides_and_fills_the_screen(self):
        self.chat(size=(80, 24))
        self.send("hi")
        self.see("Hello there.", "DECODE", "1 thread · work", without=["│", "GB/s"])
        self.press("F3")
        self.see("GB/s", without=["Hello there."])
        self.send("/monitor off")
        self.see("Hello there.", without=["DECODE"])
        self.press("F2")
        self.see("Hello there.", "DECODE")

    def test_keys_and_words_reach_every_view(self):
        self.chat(size=(80, 24), env={"NO_COLOR": 1, "LC_ALL": "C"})
        self.send("hi")
        self.see_finished_reply("Hello there.")
        for title, pattern in VIEWS.items():
            self.press("F4")
            self.assertTrue(self.see(f"[{title}]", re.compile(pattern)).isascii())
        self.assertNotRegex(self.screen("-e"), COLOUR)
        self.send("/monitor prefill run tree")
        self.see("[Kernels]", "PREFILL", "whole run", "self-attention", "excl")
        self.send("/monitor flat")
        self.see("PgDn", without=["min, mean"])
        self.press("NPage", "NPage")
        self.see("PgUp", "min, mean")
        self.send("/monitor sideways")
        self.see("Hello there.", "does not know 'sideways'")

    def test_freezing_holds_the_figures_while_the_reply_goes_on(self):
        self.endless_chat()
        self.send("hi")
        self.see("DECODE", "ms/tok")
        self.press("F9")

        def look():
            screen = self.see("FROZEN", re.compile(r"context \S+ \d+"))
            return re.search("DECODE.*", screen)[0], re.search(r"context \S+ (\d+)", screen)[1]

        speed, used = look()
        later = time.monotonic() + 0.6  # two samples would be due by then
        self.wait_until(lambda: time.monotonic() > later and look()[1] != used, "more tokens")
        self.assertEqual(look()[0], speed)

    def test_192_threads_get_a_heat_map(self):
        self.chat("-t", 192, say="Hi.", size=(80, 24))
        self.send("hi")
        self.see_finished_reply("Hi.", "192 threads · work")
        self.press("F3")
        self.see(re.compile(r"^ 128( [▁-█]{8}){8}$", re.M))

    def test_the_timeline_is_in_colour_and_keys_move_through_it(self):
        self.chat("-t", 2, size=(80, 24))
        self.send("hi")
        self.see_finished_reply("Hello there.")
        self.send("/monitor layer 0")
        self.see(re.compile(r"One (token|pass)"), "Layer 0 ·", "q qkv", re.compile(r"\d [mu]s"))
        self.assertRegex(self.screen("-e"), COLOUR + "[▁-▇]")
        self.press("S-Left")
        self.see("The output")

    def test_an_idle_screen_never_wakes(self):
        self.chat()
        self.send("hi")
        self.see_finished_reply("Hello there.")

        def stays_asleep():
            before = self.process_status("voluntary_ctxt_switches")
            time.sleep(1.2)  # longer than any timer that the screen has
            after = self.process_status("voluntary_ctxt_switches")
            return before == after and self.process_status("State") == "S"

        self.wait_until(stays_asleep, "the main thread to sleep")


def start_chat(test, *flags):
    """A chat in line mode, once it can be attached to."""
    model = test.folder / "tiny.gguf"
    if not model.exists():
        test.tiny_model("--say", "Hello there.", *flags)
    chat = test.start("-m", model, "-t", 1, "--plain", stdin=subprocess.PIPE)
    wait_until(lambda: test.vitro("top", chat.pid).returncode == 0)
    return chat


def ask(chat):
    chat.stdin.write(b"hi\n")
    chat.stdin.flush()


class Top(TerminalTest):
    def watch(self, chat):
        self.launch(chat.pid, command=["top"], size=(80, 24), ready=f"pid {chat.pid}")

    def test_it_follows_a_reply_and_survives_a_kill(self):
        chat = start_chat(self, "--loop", "--context", 1 << 18)
        self.watch(chat)
        self.see("IDLE")
        ask(chat)
        self.see("DECODE", "this reply")
        chat.send_signal(signal.SIGKILL)
        self.see("ended", "last reply", "DECODE")
        self.press("Tab")
        self.see("cumul")
        self.press("t")
        self.see("self-attention")
        self.press("3")
        self.see("the slowest")
        self.press("]")
        self.see("q qkv", without=["the slowest"])
        self.press("6", "Left")
        self.see("prompt tokens")
        self.press("q")
        self.assert_exits(0)

    def test_it_follows_a_change_of_threads(self):
        chat = start_chat(self)
        self.watch(chat)
        chat.stdin.write(b"/set threads 3\n")
        ask(chat)
        self.see("· 3 threads", "DECODE", without=["ended"])

    def test_it_can_be_resized_and_suspended(self):
        self.watch(start_chat(self))
        self.resize(50, 12)
        self.see("1/7", re.compile(r"q quit.*\n\Z"))
        self.press("C-z")
        self.assert_shell_has_the_terminal()
        self.send("fg")
        self.see("1/7", "IDLE")
        self.press("C-c")
        self.assert_exits(0)


class TopOffATerminal(VitroTest):
    def test_it_prints_the_figures_once(self):
        chat = start_chat(self)
        self.assertIn("no timings yet", self.output("top", chat.pid))
        ask(chat)
        wait_until(lambda: "decode" in self.output("top", chat.pid).lower())
        self.assertRegex(self.output("top", chat.pid), r"\A[^\x1b]*attention[^\x1b]*\Z")

    def test_several_are_listed(self):
        chats = [start_chat(self), start_chat(self)]
        listing = self.output("top")
        for chat in chats:
            self.assertRegex(listing, rf"(?m)^ *{chat.pid} +1 ")
        self.assertIn("vitro top PID", listing)

    def test_a_wrong_process_is_named(self):
        chat = start_chat(self)
        chat.kill()
        chat.wait()
        self.assert_fails(self.vitro("top", chat.pid), chat.pid, "no such process")
        self.assert_fails(self.vitro("top", "12x"), "'12x'", status=2)
