"""Servers as processes: what they inherit, how they misbehave, and that none outlives vitro."""

import os
import signal
from contextlib import suppress
from pathlib import Path

from harness import wait_until
from mcp_server import received, stdio
from toolbox import ToolboxTest

TOOLS = "echo die deafen flood spawn pid hang raw".split()


def status(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}


def is_running(pid):
    with suppress(FileNotFoundError, ProcessLookupError):
        return not status(pid)["State"].startswith("Z")
    return False


def wakeups(pid):
    tasks = [status(f"{pid}/task/{task}") for task in os.listdir(f"/proc/{pid}/task")]
    return [(task["State"][0], task["voluntary_ctxt_switches"]) for task in tasks]


class Start(ToolboxTest):
    def test_what_a_server_inherits(self):
        """The server is `sleep`, which changes nothing about itself."""
        self.write("bin/wrapper", "#!/bin/sh\necho $$ >pid\nexec /bin/sleep 600\n").chmod(0o755)
        path = f"/nowhere:{self.folder}/bin"
        entry = {"command": "wrapper", "cwd": "bin", "env": {"PATH": path, "PORT": 80}}
        leaked = self.enterContext(open(os.devnull))

        def disturb():
            signal.signal(signal.SIGHUP, signal.SIG_IGN)
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])

        env = {"VITRO_API_KEY": "s3cr3t", "USER": "me"}
        options = {"env": env, "pass_fds": [leaked.fileno()], "preexec_fn": disturb}
        self.open(self.config({"one": entry}), **options)
        file = self.folder / "bin/pid"
        wait_until(lambda: file.exists() and file.read_text())
        pid = int(file.read_text())
        wait_until(lambda: [status(pid)[key][0] for key in ("Name", "State")] == ["s", "S"])

        variables = Path(f"/proc/{pid}/environ").read_text().split("\0")[:-1]
        from_shell = ("PWD=", "SHLVL=", "_=")
        self.assertCountEqual(
            [variable for variable in variables if not variable.startswith(from_shell)],
            [f"HOME={self.folder}", f"PATH={path}", "PORT=80", "USER=me"],
        )
        self.assertCountEqual(os.listdir(f"/proc/{pid}/fd"), "012")
        self.assertEqual((os.getsid(pid), os.getpgid(pid)), (pid, pid))
        for mask in "SigBlk", "SigIgn":
            self.assertEqual(int(status(pid)[mask], 16) & 0x7FFFFFFF, 0)

    def test_failures_name_the_cause(self):
        script = "echo usage: it; printf 'Traceback\\n  \\033[1mbad key %s\\n' $KEY >&2; exit 2"
        failures = self.failures(
            {
                "missing": {"command": "no-such-program"},
                "line": {"command": "npx -y server --key s3cr3t"},
                "forbidden": {"command": str(self.write("plain", ""))},
                "folder": {"command": "true", "cwd": "nowhere"},
                "broken": {"command": "sh", "args": ["-c", script], "env": {"KEY": "s3cr3t-key"}},
            }
        )
        self.assertEqual(failures["missing"], "cannot run no-such-program: it is not in PATH")
        self.assertRegex(failures["line"], r'^cannot run npx \.\.\.: .* arguments in "args"$')
        self.assertIn("plain: Permission denied", failures["forbidden"])
        self.assertIn("cannot enter the folder nowhere", failures["folder"])
        for part in "exited with status 2", "usage: it", "Traceback | ␛[1mbad key [hidden]":
            self.assertIn(part, failures["broken"])

    def test_ctrl_c_ends_the_wait_and_spares_the_servers(self):
        servers = {"up": stdio(), "stuck": stdio(gate=self.folder / "never", tools=["other"])}
        toolbox = self.open(self.config(servers), start_new_session=True)
        toolbox.event(lambda event: "changed" in event)
        toolbox.send("wait")
        toolbox.event(lambda event: "waiting" in event)
        os.killpg(toolbox.process.pid, signal.SIGINT)
        self.assertFalse(toolbox.event(lambda event: "state" in event)["state"]["settled"])
        (self.folder / "never").touch()
        self.assertEqual(toolbox.text("echo", {"text": "spared"}), "spared")


class Misbehaviour(ToolboxTest):
    def test_death_ends_every_call(self):
        toolbox = self.serving(stdio(tools=TOOLS))
        child = int(toolbox.text("spawn").split()[1])
        hung = toolbox.start("hang")
        cause = toolbox.error("die", {"words": "x" * 50_000 + "\nlast words\n"})
        self.assertRegex(cause, r"^the server exited with status 3; .*\.\.\.x+ \| last words$")
        self.assertEqual(toolbox.result(hung)["text"], cause)
        self.assertEqual(toolbox.error("echo"), cause)
        state = toolbox.state()
        self.assertEqual(state["servers"], [{"name": "one", "status": "failed", "failure": cause}])
        self.assertEqual(len(state["tools"]), len(TOOLS))
        wait_until(lambda: not is_running(child))

    def test_the_death_of_an_idle_server_is_reported(self):
        toolbox = self.serving(stdio(tools=TOOLS))
        os.kill(int(toolbox.text("pid")), signal.SIGKILL)
        event = toolbox.event(lambda event: event.get("changed", {}).get("failure"))
        self.assertEqual(event["changed"]["failure"], "the server was killed by signal 9")

    def test_a_closed_input_raises_no_sigpipe(self):
        toolbox = self.serving(stdio(tools=TOOLS))
        toolbox.text("deafen", {"closes": True})
        self.assertEqual(toolbox.error("echo"), "the server closed its input")

    def test_a_server_that_never_reads(self):
        toolbox = self.serving(stdio(tools=TOOLS))
        pid = int(toolbox.text("pid"))
        toolbox.text("deafen")
        for _ in range(3):
            toolbox.start("echo", {"text": "x" * 3_000_000})
        self.assertEqual(toolbox.error("echo"), "the server does not read its input")
        os.kill(pid, signal.SIGKILL)

    def test_floods_take_no_memory(self):
        env = {"ASAN_OPTIONS": self.env.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=1"}
        toolbox = self.serving(stdio(tools=TOOLS), env=env)
        before = int(status(toolbox.process.pid)["VmHWM"].split()[0])
        for descriptor, piece in (2, "x"), (1, "x" * 999 + "\n"):
            flood = {"descriptor": descriptor, "piece": piece, "megabytes": 100}
            self.assertEqual(toolbox.text("flood", flood), "flooded")
        flood = {"descriptor": 1, "piece": "x", "megabytes": 100}
        self.assertIn("over the limit", toolbox.error("flood", flood))
        self.assertEqual(toolbox.text("echo", {"text": "alive"}), "alive")
        self.assertLess(int(status(toolbox.process.pid)["VmHWM"].split()[0]) - before, 60_000)

    def test_an_idle_toolbox_sleeps(self):
        servers = {"near": stdio(), "far": {"url": self.http(era="old").url}}
        toolbox = self.open("--files", ".", self.config(servers))
        for name in "near__echo", "far__echo", "list_files":
            toolbox.text(name)
        history = []

        def has_slept():
            history.append(wakeups(toolbox.process.pid))
            is_asleep = {state for state, _ in history[-1]} == {"S"}
            return is_asleep and history[-50:] == history[-1:] * 50

        wait_until(has_slept)


class End(ToolboxTest):
    def stubborn(self, **options):
        """A toolbox, and the ids of its server and of the server's child."""
        toolbox = self.serving(stdio(tools=TOOLS, is_stubborn=True), **options)
        pids = [int(pid) for pid in toolbox.text("spawn").split()]
        self.assertTrue(all(map(is_running, pids)))
        return toolbox, pids

    def test_closing_first_ends_the_input(self):
        log = self.folder / "log"
        toolbox = self.serving(stdio(tools=TOOLS, log=log))
        pids = toolbox.text("spawn").split()
        toolbox.close()
        self.assertEqual(received(log)[-1], {"method": "end of input"})
        wait_until(lambda: not any(map(is_running, pids)))

    def test_closing_kills_a_stubborn_server(self):
        toolbox, pids = self.stubborn(
            preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        )
        toolbox.close()
        wait_until(lambda: not any(map(is_running, pids)))

    def test_no_server_outlives_a_sudden_end(self):
        for number, expected in (signal.SIGKILL, -signal.SIGKILL), (signal.SIGINT, 130):
            toolbox, pids = self.stubborn()
            toolbox.process.send_signal(number)
            self.assertEqual(toolbox.process.wait(), expected)
            wait_until(lambda pids=pids: not any(map(is_running, pids)))
