"""Types into the real program in a real terminal, and reads the screen.

Nothing here sleeps for a fixed time: each step waits for what the screen or the terminal shows.
"""

import itertools
import os
import re
import shlex
import signal
import subprocess
import termios
import time
from contextlib import suppress
from pathlib import Path

from harness import PATIENCE_SECONDS, VITRO, VitroTest, wait_until

SERVERS = itertools.count()  # one that is told to end may still hold its socket
CONFIG = """
set -g status off
set -g escape-time 0
set -g extended-keys on
set -g default-terminal screen-256color
"""
# The overview names only the slowest kernels, and which those are depends on the scheduler.
KERNEL_ROW = re.compile(r"(qkv|attention|attn out|ffn \S+|logits) +\d")


def process_status(pid, field):
    """A line of the main thread's status in /proc; empty once the process is gone."""
    with suppress(FileNotFoundError, ProcessLookupError):
        status = Path(f"/proc/{pid}/status").read_text()
        return re.search(rf"^{field}:\s*(\S+)", status, re.MULTILINE)[1]
    return ""


class TerminalTest(VitroTest):
    """`self.launch` runs vitro as a job of a shell in tmux. The shell leaves the modes alone."""

    def tmux(self, *arguments, piped=None):
        command = ["tmux", "-u", "-S", self.socket, *map(str, arguments)]
        options = {"env": self.env, "cwd": self.folder, "capture_output": True, "check": True}
        return subprocess.run(command, input=piped, **options).stdout.decode()

    def launch(
        self, *arguments, size=(100, 24), env=None, after="", ready="context", command=("-t", 1)
    ):
        """`after` is the rest of the shell's line, such as a pipe. `command` comes first."""
        self.env |= {"PS1": "shell$ ", "INPUTRC": "/dev/null"}
        self.socket = self.folder / f"socket-{next(SERVERS)}"
        config = self.write("tmux.conf", CONFIG)
        self.tmux("-f", config, "new-session", "-d", "-x", size[0], "-y", size[1], "sh", "-i")
        self.addCleanup(self.clean_up_launch, self.socket)
        self.see("shell$")
        self.shell_modes = self.modes()
        settings = [f"{name}={value}" for name, value in (env or {}).items()]
        line = shlex.join(["env", *settings, VITRO, *map(str, (*command, *arguments))])
        self.write("run", f"echo $$ >{self.socket.name}.pid; ulimit -c 0; exec {line}")
        self.send(f"sh run {after}")
        self.see(ready)

    @property
    def pid(self):
        return int(self.socket.with_suffix(".pid").read_text())

    def chat(self, *arguments, say="Hello there.", **options):
        self.launch("-m", self.tiny_model("--say", say), *arguments, **options)

    def endless_chat(self, *arguments, say="on and on ", **options):
        """The model talks until it is stopped."""
        model = self.tiny_model("--say", say, "--loop", "--context", 1 << 18)
        self.launch("-m", model, *arguments, **options)

    def close_terminal(self, socket=None):
        command = ["tmux", "-S", socket or self.socket, "kill-server"]
        subprocess.run(command, capture_output=True, check=False)

    def clean_up_launch(self, socket):
        """vitro saves its chat after the terminal has gone, into a folder about to be removed."""
        self.close_terminal(socket)
        pid = int(socket.with_suffix(".pid").read_text())
        wait_until(lambda: process_status(pid, "State") in ("", "Z"))

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def type(self, text):
        self.tmux("send-keys", "-l", "--", text)

    def send(self, text):
        self.type(text + "\r")

    def paste(self, text):
        self.tmux("load-buffer", "-", piped=text.encode())
        self.tmux("paste-buffer", "-p", "-r", "-d")

    def resize(self, columns, rows):
        self.tmux("resize-window", "-x", columns, "-y", rows)

    def signal(self, name):
        os.kill(self.pid, getattr(signal, name))

    def screen(self, *flags):
        return self.tmux("capture-pane", "-p", *flags)

    def state(self, *names):
        """tmux's own variables, such as cursor_x."""
        return self.tmux("display", "-p", " ".join(f"#{{{name}}}" for name in names)).strip()

    def modes(self):
        descriptor = os.open(self.state("pane_tty"), os.O_RDONLY | os.O_NOCTTY)
        try:
            return termios.tcgetattr(descriptor)
        finally:
            os.close(descriptor)

    def process_status(self, field):
        return process_status(self.pid, field)

    def wait_until(self, condition, wanted):
        deadline = time.monotonic() + PATIENCE_SECONDS
        pause = 0.01  # it grows, since each look starts a process
        while not (result := condition()):
            if time.monotonic() > deadline:
                self.fail(f"waited in vain for {wanted}; the screen is:\n{self.screen()}")
            time.sleep(pause)
            pause = min(pause * 1.5, 0.1)
        return result

    def see(self, *shown, without=()):
        """Returns the first screen with all of these texts or patterns, and none of those."""

        def holds(screen, item):
            return item in screen if isinstance(item, str) else item.search(screen)

        def look():
            screen = self.screen()
            missing = not all(holds(screen, item) for item in shown)
            return not missing and not any(holds(screen, item) for item in without) and screen

        return self.wait_until(look, f"{shown} without {without}")

    def see_finished_reply(self, *shown):
        """The status line is drawn last, so the rest of this screen is complete."""
        return self.see(*shown, "first token", "^D quit")

    def assert_shell_has_the_terminal(self):
        self.wait_until(lambda: self.process_status("State") in ("", "Z", "T"), "vitro to leave")
        flags = ("alternate_on", "mouse_any_flag")
        self.wait_until(lambda: self.state(*flags) == "0 0", "the normal screen")
        self.wait_until(lambda: self.modes() == self.shell_modes, "the shell's modes")

    def assert_exits(self, status):
        self.assert_shell_has_the_terminal()
        # A bracketed paste would reach this shell with its markers, as a command it cannot find.
        self.paste("echo status $?.\n")
        self.see(f"status {status}.")


def rows(*lines):
    """A pattern for consecutive rows that hold just these texts, left of any monitor."""
    return re.compile("\n".join(rf"^ *{re.escape(line)} *(?:│.*)?$" for line in lines), re.M)
