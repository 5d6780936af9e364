"""A sample of each format that users keep. Every later vitro must open these as they are."""

import contextlib
import csv
import json
import lzma
import shutil
import sqlite3

from chats import RANDOM, ChatTest
from harness import ROOT

SAMPLES = ROOT / "tests/e2e/samples"
VERSION_1 = SAMPLES / "version1"  # make.sh there says how its files were made


def without_messages(chat):
    """What version 1 of an export has."""
    return chat | {
        "turns": [{k: v for k, v in t.items() if k != "messages"} for t in chat["turns"]]
    }


class Samples(ChatTest):
    def make_store(self, more=""):
        self.store.parent.mkdir(parents=True)
        with contextlib.closing(sqlite3.connect(self.store)) as connection:
            connection.executescript((SAMPLES / "chats.sql").read_text() + more)

    def test_a_store(self):
        self.make_store()
        self.assertEqual(self.chat("/set temp\n", "--continue").stdout, "Hé\ntemp 0.25\n")
        self.assertIn("Greeting", self.output("chats", "search", "hi"))

    def test_reading_a_store_leaves_it_as_it_is(self):
        self.make_store()
        before = self.store.read_bytes()
        self.assertEqual([self.found(words) for words in ("", "HÉ hi", "ho")], [[1], [1], []])
        self.assertEqual(self.column("reply"), ["Hé"])
        self.assertIn("Hé", self.chat("b\n", "--continue", "--no-save", *RANDOM).stdout)
        self.assertEqual(self.store.read_bytes(), before)

    def test_the_first_write_migrates_it_to_the_schema_of_a_new_store(self):
        columns = """SELECT tables.name, columns.* FROM sqlite_schema AS tables
            LEFT JOIN pragma_table_info(tables.name) AS columns ORDER BY 1, 2"""
        self.make_store()
        before = self.saved()
        self.chat("other\n", *RANDOM)
        self.assertEqual((self.sql("PRAGMA user_version"), self.saved()), ([(2,)], before))
        self.assertEqual([self.found(words) for words in ("hé hi", "other")], [[1], [2]])
        self.chat("/continue\n", "--resume", 1, *RANDOM)
        self.assertRegex(*self.column("reply"), r"(?s)\AHé.")
        migrated = self.sql(columns)
        shutil.rmtree(self.store.parent)
        self.chat("new\n", *RANDOM)
        self.assertEqual(self.sql(columns), migrated)

    def test_the_migration_erases_what_had_been_deleted(self):
        self.make_store("""PRAGMA secure_delete = OFF;
            INSERT INTO turns VALUES(2, 1, 1, NULL, printf('%.*c', 90000, 'q'), '', '{}', NULL);
            DELETE FROM turns WHERE id = 2;""")
        self.assertIn(b"qqqq", self.stored_bytes())
        self.chat("other\n", *RANDOM)
        self.assertNotIn(b"qqqq", self.stored_bytes())

    def test_delete_finds_a_chats_lines_in_a_history_that_does_not_name_it(self):
        gone = ["/system Be rude.", "hi", "a message that failed", "/save Greeting", "/export x.md"]
        kept = ["unrelated", "other", "/retry"]
        self.make_store(
            """INSERT INTO chats VALUES(2, 'other', 5, 9000, 2, '{}');
            INSERT INTO turns VALUES(2, 2, NULL, NULL, 'other', '', '{}', NULL);"""
            + "".join(f"INSERT INTO history VALUES(NULL, '{line}', 0);" for line in gone + kept)
        )
        self.output("chats", "delete", 1)
        self.assertEqual(self.history(), kept)
        self.assertNotIn(b"Greeting", self.stored_bytes())

    def test_an_export(self):
        self.output("chats", "import", SAMPLES / "chats.json")
        chats = json.loads((SAMPLES / "chats.json").read_text())["chats"]
        self.assertEqual([without_messages(self.saved())], chats)
        self.assertIn("System prompt: Be brief.", self.chat("/system\n", "--continue").stdout)

    def test_a_script_and_its_recording(self):
        for name in "script.replay", "script.recording":
            shutil.copy(SAMPLES / name, self.folder)
        flags = "-m", self.tiny_model("--say", "Hé there."), "-t", 1, "-o", "json"
        [script] = json.loads(self.output("replay", "script.replay", *flags))["scripts"]
        block = '# two  \n"""'
        prompts = [turn["prompt"] for turn in script["turns"]]
        self.assertEqual(prompts, ["hi", block, block, "/etc is what?"])
        kinds = [check["kind"] for check in script["checks"]]
        self.assertEqual(kinds, ["expect", "expect-not", "recording"])

    def test_a_config_file(self):
        self.write(".config/vitro/config", (SAMPLES / "config").read_text())
        shown = self.output("--plain", piped="/show\n")
        self.assertRegex(shown, r"tiny.gguf.*\n.*: Be brief. \ntemp 0.5\ntop-k 3\n.*\nmin-p 0.25\n")


class FilesOfTheFirstRelease(ChatTest):
    def setUp(self):
        super().setUp()
        self.template = "--chat-template-file", VERSION_1 / "opens.jinja"

    def unpack_store(self):
        self.store.parent.mkdir(parents=True)
        for name in "chats.db", "chats.db-wal":
            packed = (VERSION_1 / f"{name}.xz").read_bytes()
            (self.store.parent / name).write_bytes(lzma.decompress(packed))

    def assert_whole(self):
        chats = [self.saved(chat) for chat in (1, 2, 3)]
        expected = json.loads((VERSION_1 / "export.json").read_text())["chats"]
        self.assertEqual([without_messages(chat) for chat in chats], expected)
        self.assertEqual(
            [turn["messages"] for turn in chats[0]["turns"]],
            [
                [{"role": "assistant", "content": "Paris.", "reasoning_content": "Hm, é."}],
                [{"role": "assistant", "content": "", "reasoning_content": "Hm"}],
            ],
        )
        markdown = self.output("chats", "export", 1, 2, 3)
        self.assertEqual(markdown, (VERSION_1 / "export.md").read_text())
        self.assertEqual([self.found(words) for words in ("lyon", "on and")], [[1], [3]])
        lines = "/set n-predict 20\n/continue\n/tokens 2 3\nthree\n"
        resumed = self.chat(lines, *self.template, "--resume", 2, "--no-save")
        self.assertEqual(resumed.stdout, (VERSION_1 / "resumed.txt").read_text())

    def test_a_store_is_read_without_a_migration(self):
        self.unpack_store()
        self.assert_whole()
        self.assertEqual(self.sql("PRAGMA user_version"), [(1,)])

    def test_a_store_is_whole_after_its_migration(self):
        self.unpack_store()
        self.chat("new\n", *RANDOM)
        self.assertEqual(self.sql("PRAGMA user_version"), [(2,)])
        self.assertEqual(self.sql("PRAGMA integrity_check"), [("ok",)])
        self.assert_whole()
        self.assertEqual(self.history()[:2], ["/system Be brief.", "Go on"])

    def test_a_reply_that_was_killed_is_continued(self):
        self.unpack_store()
        [killed] = self.column("reply", 3)
        self.model = self.tiny_model("--say", "</think>Done.")
        self.chat("/continue\n", "--resume", 3)
        self.assertEqual(self.column("reply", 3), [killed + "</think>Done."])
        self.assertEqual(self.column("messages", 3)[0][0]["content"], "Done.")

    def test_an_export(self):
        self.output("chats", "import", VERSION_1 / "export.json")
        self.assert_whole()

    def test_a_recording_with_reasoning(self):
        for name in "reasoning.replay", "reasoning.recording":
            shutil.copy(VERSION_1 / name, self.folder)
        flags = "reasoning.replay", "-m", self.model, "-t", 1, *self.template
        [script] = json.loads(self.output("replay", *flags, "-o", "json"))["scripts"]
        self.assertEqual([check["kind"] for check in script["checks"]], ["recording"])
        self.output("replay", *flags, "--record")
        again, recorded = (
            json.loads((folder / "reasoning.recording").read_text())["turns"]
            for folder in (self.folder, VERSION_1)
        )
        self.assertEqual(again, recorded)

    def test_lines_that_now_have_a_meaning_stay_text(self):
        asked = ["!touch ran", "@notes.txt {{x}}"]
        self.write("notes.txt", "not attached")
        for name in "awkward.replay", "awkward.recording":
            shutil.copy(VERSION_1 / name, self.folder)
        flags = "-m", self.model, "-t", 1, *self.template
        [script] = json.loads(self.output("replay", "awkward.replay", *flags, "-o", "json"))[
            "scripts"
        ]
        self.assertEqual([turn["prompt"] for turn in script["turns"]], asked)
        self.assertEqual([check["kind"] for check in script["checks"]], ["recording"])
        self.output("chats", "import", VERSION_1 / "awkward.json")
        self.output(*flags, "--continue", "-p", "more")
        shown = self.chat("/role tutor\n/role off\n/system\n", "--continue").stdout
        self.assertTrue(shown.endswith("System prompt: {{x}}\n"), shown)
        self.assertEqual(self.column("question"), [*asked, "more"])
        self.assertFalse((self.folder / "ran").exists())

    def test_a_profile_gains_no_facts_that_it_lacks(self):
        path = VERSION_1 / "profile.json"
        rows = csv.reader(self.output("report", path, "-o", "csv").splitlines())
        setup = {row[3]: row[4] for row in rows if row[1] == "setup"}
        self.assertEqual((setup["exact"], setup["sanitized"]), ("yes", "no"))
        self.assertEqual(setup.keys() - json.loads(path.read_text())["run"].keys(), {"ranks"})

    def test_results_of_bench(self):
        path = VERSION_1 / "bench.json"
        rows = csv.DictReader(self.output("report", path, "-o", "csv").splitlines())
        for row, stored in zip(rows, json.loads(path.read_text()), strict=True):
            self.assertAlmostEqual(float(row["avg_ts"]) / stored["avg_ts"], 1, places=3)
