"""Chats with the real program in tmux, and draws its screen in the middle of a reply.

Usage: screenshot.py OUT.svg [MODEL]. It uses the user's caches, and none of their settings.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from terminal_svg import draw

COLUMNS, ROWS = 112, 33
PATIENCE_SECONDS = 1800  # the model may have to be downloaded
CEILING_SECONDS = 5  # an idle vitro measures the machine, for the monitor's roof column
QUESTION = "Write a short Python function for Fibonacci numbers, and explain it in a list."
NEXT_QUESTION = "Now make it a generator"
# A block of code, and the second item of a list after it.
CODE_AND_LIST = re.compile(r"(?ms)^ .{0,8}def \w+\(.*^ {1,4}(?:•|2\.) \w+ \w+")


def is_worth_showing(text: str) -> bool:
    """A backtick is Markdown that has yet to be closed."""
    return "^C stop" in text and "`" not in text and CODE_AND_LIST.search(text) is not None


class Terminal:
    def __init__(self, folder: Path) -> None:
        self.socket = folder / "socket"

    def tmux(self, *arguments: str) -> str:
        command = ["tmux", "-u", "-f", os.devnull, "-S", str(self.socket), *arguments]
        return subprocess.check_output(command, encoding="utf-8")

    def start(self, command: list[str]) -> None:
        size = "-x", str(COLUMNS), "-y", str(ROWS)
        # The shell stays, so that an error can be read from the screen.
        line = f"{shlex.join(command)}; echo vitro has exited; read line"
        self.tmux("start", ";", "set", "-g", "status", "off", ";", "new", "-d", *size, line)

    def type(self, text: str) -> None:
        self.tmux("send-keys", "-l", "--", text)

    def wait_for(self, is_wanted: Callable[[str], bool]) -> str:
        """The first screen whose text is wanted, with its colours."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            screen = self.tmux("capture-pane", "-p", "-e", "-N")
            text = re.sub(r"\x1b\[[\d;]*m", "", screen)
            if is_wanted(text):
                return screen
            if re.search(r"vitro has exited|first token.*\^D quit", text):
                sys.exit(f"{text}The screen never showed what the picture needs.")
            if time.monotonic() > deadline:
                sys.exit(f"{text}vitro took too long.")
            time.sleep(0.1)


def capture(folder: Path, model: list[str]) -> str:
    settings = ["TERM=screen-256color", "LC_ALL=C.UTF-8", f"XDG_CONFIG_HOME={folder}"]
    flags = ["--no-save", "--temp", "0", *(["-m", *model] if model else [])]
    terminal = Terminal(folder)
    terminal.start(["env", "-u", "NO_COLOR", *settings, os.environ["VITRO"], *flags])
    try:
        terminal.wait_for(lambda text: "context" in text and "^D quit" in text)
        time.sleep(CEILING_SECONDS)
        terminal.type(f"{QUESTION}\r")
        terminal.wait_for(lambda text: "^C stop" in text)
        terminal.type(NEXT_QUESTION)
        return terminal.wait_for(is_worth_showing)
    finally:
        terminal.tmux("kill-server")


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="vitro-screenshot-") as folder:
        screen = capture(Path(folder), sys.argv[2:])
    title = "vitro in the middle of a reply: the chat on the left, and the monitor on the right"
    Path(sys.argv[1]).write_text(draw(screen, COLUMNS, title), encoding="utf-8")
    print(f"Wrote {sys.argv[1]}")


if __name__ == "__main__":
    main()
