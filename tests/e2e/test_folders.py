"""Attached folders: what they hold, and how they are searched when they do not fit."""

import contextlib
import json
import os
import shutil
import signal
import sqlite3
import subprocess
import unittest

from api_server import ApiServer, listing
from chats import ChatTest
from harness import limit_file_size, read_until

FILLER = "".join(f"Line {number} says little.\n\n" for number in range(400))
OTTERS = "Otters hold hands while they sleep."


class FolderTest(ChatTest):
    def setUp(self):
        super().setUp()
        self.server = ApiServer(self)
        self.flags = "--api", self.server.url, "--plain"
        self.cache = self.folder / ".cache/vitro/index"

    def send(self, lines, *flags, **options):
        result = self.vitro(*self.flags, *flags, piped=lines, **options)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result

    def sent(self, message=-1):
        return self.server.bodies[-1]["messages"][message]["content"]


class Whole(FolderTest):
    def labels(self, name):
        self.send(f"/read {name}\nhi\n")
        return sorted(block.split(":\n")[0] for block in self.sent().split("\n\n")[:-1])

    def test_a_folder_goes_as_its_files_would(self):
        self.write("d/a.txt", "one\n")
        self.write("d/sub/b.txt", "two\r\n".encode("utf-16"))
        self.write("d/.hidden", "no")
        self.write("d/.gitignore", "*.log")
        self.write("d/x.log", "no")
        self.write("d/x.bin", b"no\0")
        (self.folder / "d/out.txt").symlink_to(self.write("outside", "no"))
        (self.folder / "d/up").symlink_to("..")
        os.mkfifo(self.folder / "d/fifo")
        os.mkfifo(self.folder / "d/sub/.gitignore")
        self.assertIn("d/ (2 files)", self.send("/read d\nhi\n").stdout)
        self.assertEqual(
            self.sent(), "d/a.txt:\n```\none\n```\n\nd/sub/b.txt:\n```\ntwo\n```\n\nhi"
        )
        self.assertEqual(self.labels("d/.hidden d/x.log"), ["d/.hidden", "d/x.log"])
        self.assertFalse(self.cache.exists())

    def test_names_need_not_be_utf8(self):
        self.folder = self.write(os.fsdecode(b"\xe9/d/\xe8\x1b"), "x").parents[1]
        self.assertEqual(self.labels("d"), ["d/\ufffd\u241b"])

    def test_a_folder_without_text_is_an_error(self):
        self.write("d/x.bin", b"\0")
        self.assertIn("d/: this folder has no text", self.chat("/read d\n").stderr)

    @unittest.skipUnless(shutil.which("git"), "git is the oracle")
    def test_git_ignores_the_same_files(self):
        def git(*arguments, folder="r"):
            command = "git", "-C", self.folder / folder, *arguments
            return subprocess.run(command, env=self.env, capture_output=True, check=True).stdout

        names = "a.c", "a.o", "k.o", "top", "b c", "#x", "!y", "sp ", "gen", "g.swp", "l.tmp", "n1"
        for folder in "", "s/", "s/t/", "s/t/u/", "doc/", "doc/x/", "out/", "s/out/", "v/w/":
            for name in names:
                self.write(f"r/{folder}{name}", "x")
        rules = "#x\n*.o\n!k.o\n/top\nb c  \n\\!y\nsp\\ \nout/\n!out/a.c\ngen/\ndoc/**\n!doc/a.c\n"
        self.write("r/.gitignore", rules + "s/**/u/n[0-9]\n**/w/a.c\ns/*/gen\n")
        self.write("r/s/.gitignore", "\ufeff!a.o\r\nt/\\#x\r\n/a.?\r\n!l.tmp")
        self.write(".gitconfig", '[Core]\n\tExcludesFile = "~/my ignores" ; comment\n')
        self.write("my ignores", "*.swp\n")
        git("init")
        self.write("r/.git/info/exclude", "*.tmp\n/s/t/top\n")
        for folder in "r", "r/s", "r/s/t":
            listed = (
                git("ls-files", "-oz", "--exclude-standard", folder=folder).decode().split("\0")
            )
            wanted = [f"{folder}/{name}".strip() for name in listed if name and ".git" not in name]
            self.assertEqual(self.labels(folder), sorted(wanted))

    def test_a_linked_work_tree_has_its_repositorys_excludes(self):
        self.write("main/.git/info/exclude", "b")
        self.write("main/.git/worktrees/w/commondir", "../..\n")
        self.write("w/.git", f"gitdir: {self.folder}/main/.git/worktrees/w\n")
        self.write(".config/git/ignore", "c")
        for name in "abc":
            self.write(f"w/{name}", "x")
        self.assertEqual(self.labels("w"), ["w/a"])


class Searched(FolderTest):
    def setUp(self):
        super().setUp()
        self.write("d/zoo.md", f"{FILLER}# Rivers\n\n{OTTERS}\n")
        self.write("d/pool.c", f"{FILLER}void freeWorkerPool(void);\n")
        self.write("d/more.txt", FILLER)

    def cached_bytes(self):
        return b"".join(path.read_bytes() for path in self.cache.iterdir())

    def test_each_question_gets_its_own_passages(self):
        result = self.send("/read d\nDo otters sleep?\nWhat frees the pool of workers?\n")
        self.assertIn("Too large to attach whole: d/", result.stdout)
        self.assertRegex(result.stderr, r"(?s)Indexed 3 files.*: d/zoo.md:\d+.*: d/pool.c:\d+")
        self.assertIn("freeWorkerPool", self.sent())
        self.assertEqual(self.sent(0), "Do otters sleep?")
        self.assertLess(len(self.sent()), 9100)
        turn = self.saved()["turns"][0]
        self.assertIn(OTTERS, turn["question"])
        for passage in turn["passages"]:
            lines = (self.folder / passage["file"]).read_text().split("\n")
            text = "\n".join(lines[passage["line"] - 1 : passage["end_line"]])
            self.assertIn(
                f"{passage['file']}:{passage['line']}:\n```\n{text}\n```", turn["question"]
            )

    def test_a_local_model_gets_what_its_context_has_room_for(self):
        self.write("note", "small")
        result = self.chat("/read d note\notters?\n", "-c", 4000, "-n", 2)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertRegex(self.column("question")[0], rf"(?s){OTTERS}.*note:\n```\nsmall\n")
        self.assertLess(self.column("context_used")[0], 2200)
        self.assertIn("no room for a passage", self.chat("/read d\nlittle\n", "-c", 128).stderr)

    def test_a_named_file_is_searched_only_if_the_context_is_known(self):
        self.send("/read d/zoo.md\notters?\n")
        self.assertIn(FILLER, self.sent())
        self.server.models = listing("served", max_model_len=2048)
        for name in "d/zoo.md", "d/*.md":
            self.assertIn("d/zoo.md:", self.send(f"/read {name}\notters?\n").stderr)
            self.assertIn(OTTERS, self.sent())
            self.assertLess(len(self.sent()), 3100)

    def test_any_way_to_ask_finds_it(self):
        self.write("d/ja.txt", "首都は東京です。\n")
        self.write("d/fr.txt", "Un résumé.\n")
        self.write("d/giraffe/neck.txt", "It is long.\n")
        for question, wanted in {
            "東京はどこ": "首都",
            "RESUME": "résumé",
            "giraffes": "It is long",
            "free_worker_pool": "freeWorkerPool",
            "what releases them": "freeWorkerPool",
            'NEAR("otter* AND -x: ^{ NOT': OTTERS,
            "rivers\nand what about them?": OTTERS,
            "???": "It is long",
        }.items():
            self.send(f"/read d\n{question}\n")
            self.assertIn(wanted, self.sent(), question)

    def test_the_passages_depend_on_the_text_alone(self):
        self.send("/read d\nDo otters say little?\n")
        first, text = self.sent(), (self.folder / "d/zoo.md").read_text()
        for encoding, newline in ("utf-16", "\r\n"), ("utf-8-sig", "\r\n"), ("utf-8", "\n"):
            self.write("d/zoo.md", text.replace("\n", newline).encode(encoding))
            result = self.send("/read d\nDo otters say little?\n")
            self.assertIn("Indexed 1 new or changed file, of 3", result.stderr)
            self.assertEqual(self.sent(), first)
        self.assertNotIn("Indexed", self.send("/read d\nlittle\n").stderr)

    def test_what_is_deleted_or_ignored_leaves_the_index(self):
        self.write("d/a.txt", "xylophone")
        self.write("d/b.txt", "quokka")
        self.send("/read d\nxylophone quokka\n")
        self.assertRegex(self.cached_bytes(), b"(?s)xylophon.*quokka")
        modes = [path.stat().st_mode & 0o777 for path in (self.cache, *self.cache.iterdir())]
        self.assertEqual(modes, [0o700, 0o600])
        (self.folder / "d/a.txt").unlink()
        self.write("d/.gitignore", "b.txt")
        self.assertIn("No passage matches", self.send("/read d\nxylophone quokka\n").stderr)
        self.assertNotRegex(self.cached_bytes(), b"ylophon|uokka")

    def test_an_edited_files_old_words_leave_the_index(self):
        self.write("d/a.txt", "The password is quokka.")
        self.send("/read d\notters\n")
        self.assertIn(b"quokka", self.cached_bytes())
        self.write("d/a.txt", "The password is elsewhere.")
        self.send("/read d\notters\n")
        self.assertNotIn(b"uokka", self.cached_bytes())

    def test_a_best_passage_brings_the_next_one(self):
        answer = "They are " + "very " * 60 + "tall."
        self.write("d/a.txt", f"{'giraffe ' * 50}\n\n{answer}\n")
        for number in range(40):
            self.write(f"d/{number}.txt", f"{number} {'giraffe ' * 3}{'x ' * 200}")
        self.send("/read d\ngiraffe\n")
        self.assertIn(answer, self.sent())

    def test_no_save_and_replays_leave_no_index(self):
        script = self.write("a.replay", "/read d\notters\n")
        self.output("replay", script, "--api", self.server.url)
        replayed = self.sent()
        result = self.send("/read d\notters\notters\n", "--no-save")
        self.assertEqual(result.stderr.count("Indexed"), 1)
        self.assertEqual(self.sent(), replayed)
        self.assertFalse(self.cache.exists())

    def test_an_index_that_cannot_be_used_is_replaced(self):
        self.send("/read d\notters\n")
        (path,) = self.cache.iterdir()
        with contextlib.closing(sqlite3.connect(path)) as connection:
            connection.execute("PRAGMA user_version = 1")
        for content in path.read_bytes(), b"junk" * 999, None:
            path.write_bytes(content or path.read_bytes()[:9000])
            self.assertIn("Indexed 3 files", self.send("/read d\notters\n").stderr)
            self.assertIn(OTTERS, self.sent())
        path.unlink()
        self.vitro(*self.flags, piped="/read d\nrivers\n", preexec_fn=limit_file_size(9000))
        self.assertRegex(self.sent(), rf"(?s){OTTERS}.*rivers$")

    def test_old_and_excess_indexes_are_deleted(self):
        for name, days, size in ("old", 31, 1), ("large", 2, 2_000_000_000), ("kept", 1, 1):
            path = self.write(f".cache/vitro/index/{name}.db", "")
            os.truncate(path, size)
            os.utime(path, (0, path.stat().st_mtime - days * 86400))
        self.send("/read d\notters\n")
        self.assertEqual([path.stem for path in self.cache.glob("*[g-z]*.db")], ["kept"])

    def test_another_vitro_is_waited_for_until_ctrl_c(self):
        self.send("/read d\notters\n")
        other = self.enterContext(contextlib.closing(sqlite3.connect(*self.cache.iterdir())))
        other.execute("BEGIN IMMEDIATE")
        stopped, patient = (self.start(*self.flags, stdin=subprocess.PIPE, bufsize=0) for _ in "ab")
        for process in stopped, patient:
            process.stdin.write(b"/read d\notters\n")
            read_until(process.stderr, b"indexing")
        stopped.send_signal(signal.SIGINT)
        self.assertEqual(self.finish(stopped).returncode, 130)
        other.rollback()
        self.assertIn("d/zoo.md:", self.finish(patient).stderr)

    def test_the_search_follows_the_branch(self):
        for lines, wanted in {
            "/retry\n": True,
            "/edit rivers\n": True,
            "hi\n/undo\nrivers\n": True,
            "/undo\nrivers\n": False,
            "/new\nrivers\n": False,
            "/read off\nrivers\nrivers\n": False,
        }.items():
            self.send(f"/read d\notters\n{lines}")
            self.assertEqual(self.sent().count(OTTERS), wanted, lines)

    def test_a_resumed_chat_searches_on_and_an_imported_one_does_not(self):
        self.send("/read d\nthe pool\n")
        home, self.folder = self.folder, self.folder / "d"
        self.assertIn("Each question searches d/", self.send("otters\n", "--continue").stderr)
        self.assertIn(OTTERS, self.sent())
        self.assertEqual(self.sent(0), "the pool")
        self.folder = home

        exported = json.loads(self.output("chats", "export", 1, "-o", "json"))
        self.assertNotIn(str(home), json.dumps(exported))
        exported["chats"][0]["turns"][-1]["sources"] = [{"name": "d/", "path": f"{home}/d"}]
        self.output("chats", "import", "-", piped=json.dumps(exported))
        self.assertEqual(self.column("passages", 2), self.column("passages", 1))
        self.assertIn("/read attaches them", self.send("rivers\n", "--resume", 2).stderr)
        self.assertEqual([self.sent(i) for i in (0, 2, 4)], ["the pool", "otters", "rivers"])
        exported["chats"][0]["turns"][0]["passages_end"] += 1
        self.assert_fails(
            self.vitro("chats", "import", "-", piped=json.dumps(exported)), "passages"
        )

        shutil.rmtree(home / "d")
        self.assertIn("it is gone", self.send("otters\n", "--resume", 1).stderr)
        self.assertNotIn(b"Otters", self.cached_bytes())

    def test_too_much_text_is_refused(self):
        for name in "abc":
            os.truncate(self.write(f"d/{name}", FILLER * 2), 200_000_000)
        self.assertIn("d/: the files hold more than 500 MB", self.chat("/read d\n").stderr)
