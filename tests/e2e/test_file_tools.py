"""The built-in tools that list, read and search files."""

import os
import re
import threading

from toolbox import ToolboxTest


class FileTools(ToolboxTest):
    def setUp(self):
        super().setUp()
        self.folder = self.folder.resolve()
        self.root = self.folder / "root"
        self.write("root/b.txt", "one\nTwo\r\n\nfour")
        self.write("root/a/note.md", "  two ÉTÉ two\n")
        self.write("root-other/note.md", "s3cr3t\n")
        self.toolbox = self.open("--files", "root")

    def read(self, path, limit=10_000, **arguments):
        return self.toolbox.text("read_file", {"path": str(path), **arguments}, limit=limit)

    def unread(self, path, **arguments):
        return self.toolbox.error("read_file", {"path": str(path), **arguments})

    def search(self, text, limit=10_000, **arguments):
        return self.toolbox.text("search_files", {"text": text, **arguments}, limit=limit)

    def test_descriptions(self):
        functions = [tool["function"] for tool in self.toolbox.state()["json"]]
        self.assertEqual(
            {function["name"]: function["parameters"]["required"] for function in functions},
            {"list_files": [], "read_file": ["path"], "search_files": ["text"]},
        )
        self.assert_fails(self.finish(self.driver("--files", "gone")), "gone: No such file")

    def test_listing(self):
        for name in ".hidden", "line\nbreak", os.fsdecode(b"\xff"), "Z":
            self.write(f"root/{name}", "")
        (self.root / "empty").mkdir()
        listing = ".hidden\nZ\na/\nb.txt\nempty/\nline\\nbreak\n\ufffd\n"
        for path in None, "", ".", "./a/..//", str(self.root):
            self.assertEqual(self.toolbox.text("list_files", {"path": path}), listing)
        self.assertEqual(
            self.toolbox.text("list_files", {"path": "empty"}), "(the folder is empty)"
        )
        cut = self.toolbox.text("list_files", limit=40)
        self.assertEqual(cut, ".hidden\n[cut: the folder has 7 entries]")

    def test_ranges(self):
        self.assertEqual(self.read("b.txt"), "one\nTwo\r\n\nfour")
        self.assertEqual(self.read("b.txt", start_line=2, end_line=3), "Two\r\n\n")
        self.assertEqual(self.read("b.txt", start_line=4, end_line=99), "four")
        self.assertEqual(self.read("b.txt", start_line=0, end_line=1), "one\n")
        self.assertEqual(self.unread("b.txt", start_line=5), "b.txt: has only 4 lines")
        self.assertEqual(self.unread("a/note.md", start_line=2), "a/note.md: has only 1 line")
        self.assertEqual(self.read(self.write("root/empty", "")), "(the file is empty)")
        self.assertEqual(self.read(self.write("root/latin", b"caf\xe9")), "caf\ufffd")

    def test_a_long_file_is_read_whole_by_following_the_notes(self):
        content = "".join(f"línea {number}\n" for number in range(20_000))
        self.write("root/long", content)
        pieces, line = [], 1
        while line:
            text = self.read("long", limit=9_000, start_line=line)
            self.assertLessEqual(len(text.encode()), 9_000)
            piece, note = re.fullmatch(
                r"(?s)(.*\n)(?:\[cut: .* start_line (\d+)\])?", text
            ).groups()
            pieces.append(piece)
            line = note and int(note)
        self.assertEqual("".join(pieces), content)
        self.write("root/wide", "é" * 1000)
        self.assertEqual(self.read("wide", limit=41), "é" * 7 + "\n[cut: line 1 is too long]")

    def test_wrong_calls(self):
        os.mkfifo(self.root / "fifo")
        (self.root / "loop").symlink_to("loop")
        self.write("root/binary", b"\x7fELF\0two")
        for path, cause in [
            ("gone", "No such file"),
            ("a", "is a folder"),
            ("b.txt/x", "Not a directory"),
            ("fifo", "not a regular file"),
            ("loop", "Too many levels"),
            ("binary", "not a text file"),
            ("x" * 300, "too long"),
            ("./" * 3000, "too long"),
            ("", 'needs the argument "path"'),
        ]:
            self.assertIn(cause, self.unread(path))
        self.assertIn("whole number", self.unread("b.txt", start_line=-1))
        self.assertIn("before start_line", self.unread("b.txt", start_line=3, end_line=2))
        self.assertIn("must be a string", self.toolbox.error("list_files", {"path": 1}))
        self.assertIn("is a file", self.toolbox.error("list_files", {"path": "b.txt"}))
        self.assertIn("one line", self.toolbox.error("search_files", {"text": "a\nb"}))
        self.assertIn(
            "not a text", self.toolbox.error("search_files", {"text": "a", "path": "binary"})
        )

    def test_nothing_outside_is_reachable(self):
        other = self.folder / "root-other"
        links = {"up": "..", "near": "../root-other", "far": other, "a/via": "../near/note.md"}
        for name, target in links.items():
            (self.root / name).symlink_to(target)
        paths = ["..", "a/../../root-other", other, f"{self.root}/../root-other", *links, "up/root"]
        for path in paths:
            for tool in "list_files", "read_file", "search_files":
                cause = self.toolbox.error(tool, {"path": str(path), "text": "s3cr3t"})
                self.assertIn("is outside the current folder", cause)
        self.assertEqual(self.search("s3cr3t"), "No matches.\n")

    def test_links_that_stay_inside_work(self):
        links = {"a/back": "../b.txt", "a/whole": self.root / "b.txt", "folder": "a"}
        for name, target in links.items():
            (self.root / name).symlink_to(target)
        for path in "a/back", "a/whole", "folder/back", "folder/../b.txt":
            self.assertEqual(self.read(path, end_line=1), "one\n")
        self.assertEqual(self.search("été", path="folder"), "a/note.md:1: two ÉTÉ two\n")

    def test_a_folder_that_turns_into_a_link(self):
        folder, link, spare = (self.root / name for name in ("a", "link", "spare"))
        link.symlink_to("../root-other")
        done = threading.Event()

        def swap():
            while not done.is_set():
                for old, new in (folder, spare), (link, folder), (folder, link), (spare, folder):
                    old.rename(new)

        swapper = threading.Thread(target=swap)
        swapper.start()
        self.addCleanup(swapper.join)
        self.addCleanup(done.set)
        calls = [self.toolbox.start("read_file", {"path": "a/note.md"}) for _ in range(300)]
        calls += [self.toolbox.start("search_files", {"text": "3"}) for _ in range(300)]
        for call in calls:
            self.assertNotIn("s3cr3t", self.toolbox.result(call)["text"])

    def test_search(self):
        os.mkfifo(self.root / "fifo")
        for name, content in {
            ".git/x": "two",
            ".env": "two",
            "binary": "two\0",
            "two/c": "",
        }.items():
            self.write(f"root/{name}", content)
        self.assertEqual(self.search("TWO"), "a/note.md:1: two ÉTÉ two\nb.txt:2: Two\ntwo/\n")
        self.assertEqual(self.search("two", path=".git"), ".git/x:1: two\n")
        self.assertEqual(
            self.search("o", path="b.txt"), "b.txt:1: one\nb.txt:2: Two\nb.txt:4: four\n"
        )
        self.assertEqual(self.search("t.o"), "No matches.\n")
        self.write("root/wide", "é" * 500 + " needle " + "é" * 500)
        self.assertRegex(self.search("needle"), r"\Awide:1: \.\.\.é{29} needle é{60,70}\.\.\.\n\Z")
        self.write("root/many", "hay\n" * 1000)
        cut = "many:1: hay\nmany:2: hay\n[cut: there is more; narrow the search]"
        self.assertEqual(self.search("hay", limit=70), cut)

    def test_a_search_is_bounded(self):
        deep = self.write("root/" + "d/" * 70 + "x", "needle")
        self.assertIn("more than 64 folders deep", self.unread(deep))
        self.write("root/large", "needle" * 2_000_000)
        self.assertEqual(
            self.search("needle"), "No matches.\n[not searched: 2 too large or unreadable]\n"
        )
        binary = self.write("root/tree/0", "a" * 9_900_000 + "\0")
        for number in range(1, 30):
            os.link(binary, self.root / f"tree/{number}")
        self.assertIn("stopped early", self.search("b", path="tree"))
        call = self.toolbox.start("search_files", {"text": "b"})
        self.toolbox.send("cancel", id=call)
        self.toolbox.result(call)
        self.assertEqual(self.read("b.txt", end_line=1), "one\n")
