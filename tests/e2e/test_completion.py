"""Each shell, given vitro's script, completes commands, flags, choices and files."""

import os
import pty
import shutil
import subprocess

from harness import VITRO, VitroTest, read_until

# What is typed, and what the line is after a Tab.
CASES = [
    ("vitro quan", "vitro quantize"),
    ("vitro --top-", "vitro --top-"),
    ("vitro --temp 0 --repeat-p", "vitro --temp 0 --repeat-penalty"),
    ("vitro --reasoning-effort xh", "vitro --reasoning-effort xhigh"),
    ("vitro --no-context-s", "vitro --no-context-shift"),
    ("vitro --isa por", "vitro --isa portable"),
    ("vitro bench -o c", "vitro bench -o csv"),
    ("vitro bench --repeat-p", "vitro bench --repeat-p"),
    ("vitro chats exp", "vitro chats export"),
    ("vitro -m small", "vitro -m smallest.gguf"),
    ("vitro -m spee", "vitro -m speedy"),
    ("vitro inspect spee", "vitro inspect speedy"),
    ("vitro -t small", "vitro -t small"),
    ("vitro inspect small", "vitro inspect smallest.gguf"),
]


class Completion(VitroTest):
    def prepare(self, shell):
        if not shutil.which(shell):
            self.skipTest(f"{shell} is not installed")
        self.write("smallest.gguf", "")
        self.write(".config/vitro/config", "alias speedy = a/b\n")
        self.env["PATH"] = f"{os.path.dirname(VITRO)}:{self.env['PATH']}"
        self.write("scripts/_vitro", self.output("completion", shell))

    def type_cases(self, command, setup):
        """vitro is a function here, which shows the words that it got."""
        ours, theirs = pty.openpty()
        env = self.env | {"TERM": "dumb"}
        with (
            subprocess.Popen(
                ["setsid", "-wc", *command],
                stdin=theirs,
                stdout=theirs,
                stderr=theirs,
                cwd=self.folder,
                env=env,
            ),
            open(ours, "r+b", buffering=0) as terminal,
        ):
            os.close(theirs)
            terminal.write(
                f'PS1="ready$((1+1)) "; vitro() {{ echo "{{vitro $*}}"; }}; {setup}\n'.encode()
            )
            read_until(terminal, rb"ready2 ")
            for typed, completed in CASES:
                terminal.write(f"{typed}\t\n".encode())
                shown = read_until(terminal, rb"\{vitro .*\}[^$]*ready2 ").decode()
                self.assertIn(f"{{{completed}}}", shown)

    def test_bash(self):
        self.prepare("bash")
        self.type_cases(["bash", "--norc"], ". scripts/_vitro")

    def test_zsh(self):
        self.prepare("zsh")
        self.type_cases(["zsh", "-f"], "fpath+=($PWD/scripts); autoload compinit; compinit -u")

    def test_fish(self):
        self.prepare("fish")
        for typed, completed in CASES:
            command = [
                "fish",
                "-Nc",
                f"function vitro; end; source scripts/_vitro; complete -C '{typed}'",
            ]
            lines = subprocess.check_output(command, cwd=self.folder, env=self.env, text=True)
            offered = [line.split("\t")[0] for line in lines.splitlines()]
            start = typed.rpartition(" ")[0]
            self.assertEqual(f"{start} {offered[0]}" if len(offered) == 1 else typed, completed)

    def test_another_shell_is_wrong_usage(self):
        self.assert_fails(self.vitro("completion", "csh"), "bash|zsh|fish", status=2)
