"""vitro replay --watch, in a real terminal."""

from tmux import TerminalTest


class Watch(TerminalTest):
    def watch(self, script):
        model = self.tiny_model("--say", "Hello there. ")
        self.write("a.replay", script)
        self.launch("-m", model, "--watch", "a.replay", command=("replay", "-t", 1))

    def test_it_plays_to_the_end_and_then_the_chat_is_the_users(self):
        self.watch("first\n/expect Hello\nsecond\n/expect Bye\n")
        self.see("Passed: expect Hello", "Failed: expect Bye", "has ended", without=["take over"])
        self.send("my own")
        self.see("my own")
        self.send("/quit")
        self.assert_exits(1)
        self.see("a.replay:4: the reply does not match")

    def test_it_shows_every_difference_from_the_recording(self):
        script = self.write("a.replay", "/set n-predict 1\nfirst\nsecond\n")
        self.output("replay", "-m", self.tiny_model("--say", "Other."), script, "--record")
        self.watch(script.read_text())
        self.see("Failed at line 2", "Failed at line 3", "this reply and 1 more", "has ended")

    def test_pause_step_and_take_over(self):
        self.watch("/set n-predict 5\n" + "".join(f"ask {n}.\n/expect |{n}\n" for n in range(99)))
        self.press("Space")
        self.see("PAUSED")
        last = self.wait_until(self.last_checked, "a reply to be checked")
        self.press("Enter")
        self.see(f"Passed: expect |{int(last) + 1}", "PAUSED")
        self.press("Escape")
        self.see("has stopped", without=["PAUSED", f"ask {int(last) + 2}."])
        self.send("/quit")
        self.assert_exits(0)
        self.see("stopped a.replay")

    def last_checked(self):
        """The number of the last question on the screen, once its check is there too."""
        screen = self.screen()
        asked = [str(number) for number in range(99) if f"ask {number}." in screen]
        return asked and f"expect |{asked[-1]}" in screen and asked[-1]

    def test_it_needs_a_terminal(self):
        self.assert_fails(self.vitro("replay", "tour", "--watch"), "terminal", status=2)
