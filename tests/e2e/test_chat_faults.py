"""A chat among signals, full disks and homes that cannot be written. None of them loses it."""

import contextlib
import ctypes
import os
import re
import resource
import signal
import socket
import sqlite3
import subprocess
import tempfile
from pathlib import Path

from chats import RANDOM, Running
from harness import PATIENCE_SECONDS, limit_file_size, wait_until

DROP_CAPABILITY, OVERRIDE_PERMISSIONS = 24, 1


def obey_permissions():
    """A `preexec_fn` under which even root cannot write to what is read-only."""
    ctypes.CDLL(None).prctl(DROP_CAPABILITY, OVERRIDE_PERMISSIONS, 0, 0, 0)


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
        self.assertEqual(self.found("ON hi"), [1])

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
        self.assertEqual((result.returncode, result.stderr.count("not being saved")), (1, 1))
        self.assertIn(cause, result.stderr)
        self.assertRegex(result.stderr.splitlines()[-1], "1 chat could (not be|be neither) saved")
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
        elsewhere = self.enterContext(tempfile.TemporaryDirectory())
        result = self.chat("a\n", *RANDOM, env={"TMPDIR": elsewhere}, preexec_fn=obey_permissions)
        [rescued] = Path(elsewhere).iterdir()
        self.assertIn(f"vitro chats import {rescued}", result.stderr)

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

    def test_a_file_size_limit_is_reported_once_and_not_while_the_chat_fits(self):
        for limit, reports in (400_000, 0), (100_000, 1):
            env = {"XDG_DATA_HOME": str(self.folder / str(limit))}
            lines = "".join(f"question {number}\n" for number in range(40))
            result = self.chat(lines, *RANDOM, env=env, preexec_fn=limit_file_size(limit))
            self.assertEqual(result.stderr.count("not being saved"), reports)
            self.assertNotIn("works again", result.stderr)
            self.assertEqual(result.returncode, reports)

    def test_a_store_that_keeps_failing_is_not_said_to_work_each_time(self):
        process = self.begin(*RANDOM)
        for room in (-1, 0) * 4 + (-1,):
            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (room, -1))
            self.ask(process, b"a")
        result = self.finish(process)
        told = re.findall("not being saved|works again", result.stderr)
        self.assertEqual(told, ["not being saved", "works again", "not being saved"])
        self.assertEqual((result.returncode, self.column("question")), (0, ["a"] * 9))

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
        self.sql("PRAGMA user_version = 3")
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


class Unsaved(Running):
    """The store is locked from the start of each test."""

    def setUp(self):
        super().setUp()
        self.chat("old\n", *RANDOM)
        self.holder = self.enterContext(contextlib.closing(sqlite3.connect(self.store)))
        self.holder.execute("BEGIN IMMEDIATE")

    def import_rescued(self, stderr):
        self.holder.rollback()
        path = Path(re.search(r"vitro-unsaved-\w+\.json", stderr)[0])
        self.assertEqual((self.store.parent / path).stat().st_mode & 0o777, 0o600)
        self.output("chats", "import", self.store.parent / path)

    def test_chats_that_were_left_are_saved_once_the_store_is_free(self):
        process = self.begin(*RANDOM)
        self.ask(process, b"a\n/new\nb\n/load 1")
        self.holder.rollback()
        wait_until(lambda: len(self.sql("SELECT 1 FROM chats")) == 3)
        result = self.finish(process)
        self.assertEqual((result.returncode, result.stderr.count("not saved yet")), (0, 2))
        self.assertEqual([self.column("question", chat) for chat in (2, 3)], [["a"], ["b"]])

    def test_at_the_end_they_are_rescued(self):
        result = self.chat("a\n/new\nb\n/quit\n", *RANDOM)
        self.assertEqual(result.returncode, 1)
        self.assertIn("2 chats could not be saved", result.stderr)
        self.import_rescued(result.stderr)
        self.assertEqual([self.column("question", chat) for chat in (2, 3)], [["a"], ["b"]])
        self.assertEqual(len(self.column("tokens", 2)[0]), 12)

    def test_also_when_a_signal_ends_the_chat(self):
        process = self.begin(*RANDOM)
        self.ask(process, b"a")
        process.terminate()
        process.wait(PATIENCE_SECONDS)
        result = self.finish(process)
        self.assertEqual(result.returncode, -signal.SIGTERM)
        self.import_rescued(result.stderr)
        self.assertEqual(self.column("question", 2), ["a"])

    def test_also_when_it_comes_while_another_model_loads(self):
        server = StalledHub(self)
        process = self.begin(*RANDOM, env={"HF_HUB_OFFLINE": "0", "HF_ENDPOINT": server.url})
        process.stdin.write(b"a\n/model owner/repo\n")
        server.wait_for_a_client()
        process.send_signal(signal.SIGINT)
        self.import_rescued(self.finish(process).stderr)
        self.assertEqual(self.column("question", 2), ["a"])
