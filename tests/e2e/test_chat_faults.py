"""A chat among signals, full disks and homes that cannot be written. None of them loses it."""

import contextlib
import ctypes
import os
import resource
import signal
import socket
import sqlite3
import subprocess

from chats import RANDOM, ChatTest
from harness import PATIENCE_SECONDS, limit_file_size, read_until, wait_until

DROP_CAPABILITY, OVERRIDE_PERMISSIONS = 24, 1


def obey_permissions():
    """A `preexec_fn` under which even root cannot write to what is read-only."""
    ctypes.CDLL(None).prctl(DROP_CAPABILITY, OVERRIDE_PERMISSIONS, 0, 0, 0)


class Running(ChatTest):
    def begin(self, *flags, **options):
        flags = "-m", self.model, "-t", 1, "--plain", *flags
        return self.start(*flags, stdin=subprocess.PIPE, bufsize=0, **options)

    def begin_endless_reply(self, say="on ", **options):
        self.model = self.tiny_model("--say", say, "--loop", "--context", 1 << 18)
        process = self.begin(**options)
        process.stdin.write(b"hi\n")
        return process, read_until(process.stdout, rb"(?s).{9}").decode()

    def ask(self, process, line):
        process.stdin.write(line + b"\n/system\n")
        read_until(process.stdout, b"No system prompt")


class Signals(Running):
    def test_sigterm_and_sighup_keep_all_of_the_reply_that_was_shown(self):
        for chat, number in enumerate((signal.SIGTERM, signal.SIGHUP), 1):
            process, shown = self.begin_endless_reply()
            process.send_signal(number)
            result = self.finish(process)
            self.assertEqual((result.returncode, result.stderr), (-number, ""))
            [turn] = self.saved(chat)["turns"]
            self.assertEqual(turn["reply"].strip(), (shown + result.stdout).strip())
            self.assertEqual(turn["ending"], "stopped")
            self.assertGreater(len(turn["tokens"]), 2)

    def test_under_nohup_the_chat_goes_on(self):
        process = self.begin(
            *RANDOM, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)
        )
        self.ask(process, b"a")
        process.send_signal(signal.SIGHUP)
        self.assertEqual(self.finish(process, b"b\n").returncode, 0)
        self.assertEqual(self.column("question"), ["a", "b"])

    def test_sigterm_ends_even_a_chat_whose_output_nobody_reads(self):
        process = self.begin()
        process.stdin.write(b"/system " + b"z" * 500_000 + b"\n")
        process.stdout.read(1)
        process.terminate()
        self.assertLess(process.wait(PATIENCE_SECONDS), 0)

    def test_sigterm_saves_what_a_locked_store_had_refused(self):
        self.chat("a\n", *RANDOM)
        with contextlib.closing(sqlite3.connect(self.store)) as holder:
            holder.execute("BEGIN IMMEDIATE")
            process = self.begin(*RANDOM)
            self.ask(process, b"b")
        process.terminate()
        process.wait(PATIENCE_SECONDS)
        self.assertEqual(self.column("question", 2), ["b"])

    def test_a_killed_reply_is_there_as_far_as_it_came(self):
        process, _ = self.begin_endless_reply()
        wait_until(lambda: len(self.sql("SELECT 1 FROM pieces")) > 1)
        process.kill()
        self.assertEqual(self.column("ending"), ["unfinished"])
        self.assertRegex(self.column("reply")[0], r"\A(on )+(on?)?\Z")

    def test_ctrl_c_ends_the_wait_for_another_model(self):
        server = StalledHub(self)
        process = self.begin(*RANDOM, env={"HF_HUB_OFFLINE": "0", "HF_ENDPOINT": server.url})
        process.stdin.write(b"a\n/model owner/repo\n")
        server.wait_for_a_client()
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(PATIENCE_SECONDS), 130)
        self.assertEqual(self.column("question"), ["a"])


class StalledHub:
    """Takes a connection, and never answers."""

    def __init__(self, test):
        self.test = test
        self.socket = test.enterContext(socket.create_server(("127.0.0.1", 0)))
        self.socket.settimeout(PATIENCE_SECONDS)
        self.url = f"http://127.0.0.1:{self.socket.getsockname()[1]}"

    def wait_for_a_client(self):
        self.test.enterContext(self.socket.accept()[0])


class Disks(Running):
    def assert_goes_on_unsaved(self, cause, *flags, **options):
        result = self.chat("a\nb\n", *RANDOM, *flags, **options)
        self.assertEqual((result.returncode, result.stderr.count("not being saved")), (0, 1))
        self.assertIn(cause, result.stderr)
        self.assertEqual(result.stdout, self.chat("a\nb\n", *RANDOM, *flags, "--no-save").stdout)

    def test_a_missing_home(self):
        self.assert_goes_on_unsaved("Not a directory", env={"HOME": os.devnull})
        del self.env["HOME"]
        self.assert_goes_on_unsaved("set HOME")
        self.assert_fails(self.vitro("chats"), "set HOME")

    def make_read_only(self):
        for path in [self.folder, *self.folder.rglob("*")]:
            path.chmod(0o555)
        probe = ["touch", self.folder / "probe"]
        if (
            subprocess.run(probe, preexec_fn=obey_permissions, stderr=subprocess.PIPE).returncode
            == 0
        ):
            self.skipTest("this process cannot give up its power over permissions")

    def test_a_read_only_home(self):
        self.make_read_only()
        self.assert_goes_on_unsaved("Permission denied", preexec_fn=obey_permissions)

    def test_a_read_only_store_can_still_be_read(self):
        self.chat("first\n", *RANDOM)
        self.make_read_only()
        self.assertIn("first", self.output("chats", preexec_fn=obey_permissions))
        self.assert_goes_on_unsaved("readonly", "--continue", preexec_fn=obey_permissions)

    def test_a_disk_that_is_full_from_the_start(self):
        self.assert_goes_on_unsaved("chats.db", preexec_fn=limit_file_size(0))
        self.chat("a\n", *RANDOM)
        self.assertEqual(self.column("question"), ["a"])

    def test_a_disk_that_fills_and_is_freed(self):
        process = self.begin(*RANDOM)
        for line, room in (b"a", -1), (b"b", 0), (b"c", 0), (b"d", -1):
            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (room, -1))
            self.ask(process, line)
        self.assertRegex(self.finish(process).stderr, r"(?s)not being saved.*works again")
        self.chat("a\nb\nc\nd\n", *RANDOM)
        self.assertEqual(self.column("reply", 1), self.column("reply", 2))

    def test_an_export_that_fails_leaves_the_old_file(self):
        old = self.write("chat.md", "old")
        result = self.chat("a\n/export -f chat.md\n", *RANDOM, preexec_fn=limit_file_size(8))
        self.assertIn("chat.md: cannot be written: File too large", result.stderr)
        self.assertEqual(list(self.folder.glob("chat.md*")), [old])
        self.assertEqual(old.read_text(), "old")

    def test_a_locked_newer_foreign_or_damaged_store_is_left_alone(self):
        self.chat("a\n", *RANDOM)
        with contextlib.closing(sqlite3.connect(self.store)) as holder:
            holder.execute("BEGIN IMMEDIATE")
            self.assert_goes_on_unsaved("locked")
        sound = self.store.read_bytes()
        self.sql("PRAGMA user_version = 2")
        newer = self.store.read_bytes()
        self.sql("PRAGMA application_id = 1")
        for cause, content in (
            ("newer", newer),
            ("not a store", self.store.read_bytes()),
            ("damaged", b"junk" * 999),
            ("damaged", sound[: len(sound) // 2]),
            ("damaged", sound[:4096].ljust(len(sound), b"\xff")),
        ):
            self.store.write_bytes(content)
            self.assert_goes_on_unsaved(cause)
            self.assert_fails(self.vitro("chats"), cause)
            self.assertEqual(self.store.read_bytes(), content)
