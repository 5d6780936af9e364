"""No output replaces an input, a model, a chat or another output, and a file keeps its mode."""

import json
import os
import stat
import struct

from harness import ROOT, VitroTest

PROFILE = ROOT / "tests/app/profile/samples/profile-detailed.json"
STORE = ".local/share/vitro/chats.db"
SAYING = "Hello there."


class OutputTest(VitroTest):
    def setUp(self):
        super().setUp()
        self.model = self.tiny_model("--say", SAYING)
        self.flags = "-m", self.model, "-t", 1
        self.write("run.replay", "hi\n")

    def chat(self, lines, *flags):
        return self.vitro(*self.flags, "--plain", *flags, piped=lines)

    def writers(self):
        """Each runs vitro with a path as one kind of output."""
        answer, replay = (*self.flags, "-p", "hi"), ("replay", "run.replay", *self.flags)
        return {
            "--junit": lambda path: self.vitro(*replay, "--junit", path),
            "--profile": lambda path: self.vitro(*answer, "--profile", path),
            "--trace": lambda path: self.vitro(*answer, "--trace", path),
            "--html": lambda path: self.vitro("report", PROFILE, "--html", path),
            "quantize": lambda path: self.vitro("quantize", self.model, path, "Q8_0", "-t", 1),
            "/profile": lambda path: self.chat(f"/profile {path}\n", "--no-save"),
            "/export": lambda path: self.chat(f"hi\n/export -f {path}\n", "--no-save"),
        }

    def assert_kept(self, name, cause, run):
        before = (self.folder / name).read_bytes()
        result = run()
        self.assertIn(f"would overwrite {cause}", result.stdout + result.stderr)
        self.assertEqual((self.folder / name).read_bytes(), before)
        return result


class Refusals(OutputTest):
    def test_files_that_the_run_does_not_read_are_known_by_their_content(self):
        self.chat("hi\n/export c.json\n/export c.md\n/export c.replay\n")
        self.output("replay", "c.replay", *self.flags, "--record")
        self.tiny_model("--checkpoint", name="folder")
        chats = json.loads((self.folder / "c.json").read_text()) | {"e": "x" * 100_000}
        self.write("sorted", "\ufeff" + json.dumps(chats, sort_keys=True, indent=1))
        self.write("plain.replay", "hi\n")
        self.write("checked", (self.folder / "c.replay").read_text() + "/expect Hello\n")
        copies = {"gguf": self.model, "weights": "folder/model.safetensors", "backup": STORE}
        copies |= {"markdown": "c.md", "script": "c.replay", "recorded": "c.recording"}
        for name, source in copies.items():
            self.write(name, (self.folder / source).read_bytes())
        for name, cause, replaced_by in [
            ("gguf", "a model", "quantize"),
            ("weights", "a model's file", None),
            ("folder/config.json", "a model's file", None),
            (STORE, "the saved chats", None),
            ("backup", "a database", None),
            ("sorted", "an exported chat", "/export"),
            ("markdown", "an exported chat", "/export"),
            ("script", "an exported chat", "/export"),
            ("plain.replay", "a script", None),
            ("checked", "a script", None),
            ("recorded", "a recording", None),
        ]:
            writers = self.writers()
            replace = writers.pop(replaced_by, None)
            for output, write in writers.items():
                with self.subTest(name=name, output=output):
                    self.assert_kept(name, cause, lambda write=write, name=name: write(name))
            if replace:
                earlier = (self.folder / name).stat().st_ino
                self.assertEqual(replace(name).returncode, 0)
                self.assertNotEqual((self.folder / name).stat().st_ino, earlier)

    def test_an_input_is_known_under_any_name(self):
        text = self.write("in.txt", "{{ messages[0].content }}\n")
        os.symlink("in.txt", self.folder / "soft")
        os.link(text, self.folder / "hard")
        (self.folder / "sub").mkdir()
        self.write("reads.replay", "/read in.txt\nhi\n")
        for name in "in.txt", "sub/../in.txt", text, "soft", "hard":
            for arguments in [
                ("-f", "in.txt", "--profile", name),
                ("explain", "-f", "in.txt", "--profile", name),
                ("-p", "hi", "-sysf", "in.txt", "--trace", name),
                ("-p", "hi", "--chat-template-file", "in.txt", "--trace", name),
                ("replay", "run.replay", "-sysf", "in.txt", "--junit", name),
                ("replay", "in.txt", "--junit", name),
                ("replay", "reads.replay", "--profile", name),
            ]:
                with self.subTest(arguments):
                    result = self.assert_kept(
                        "in.txt", "a file that is", lambda a=arguments: self.vitro(*a, *self.flags)
                    )
                    self.assertEqual((result.returncode, result.stdout), (1, ""))

    def test_standard_input_and_an_attached_file_are_inputs(self):
        text = self.write("in.txt", "{{ messages[0].content }}\n")
        flags = *self.flags, "-p", "hi", "-n", 1, "--profile", "in.txt"
        for run in (
            lambda: self.vitro(*flags, stdin=self.enterContext(text.open())),
            lambda: self.chat("/read in.txt\nhi\n/export -f in.txt\n"),
            lambda: self.chat("/read in.txt\nhi\n", "--profile", "in.txt"),
        ):
            self.assert_kept("in.txt", "a file that is being read", run)

    def test_the_config_and_the_store_are_refused_even_before_they_exist(self):
        config = ".config/vitro/config"
        self.write(config, "temp = 0\n")
        self.assert_kept(config, "the config", lambda: self.writers()["--junit"](config))
        (self.folder / STORE).parent.mkdir(parents=True)
        self.assert_fails(self.chat("hi\n", "--profile", STORE), "the saved chats")

    def test_recording_replaces_only_a_recording(self):
        self.chat("hi\n/export c.json\n")
        os.symlink("c.json", self.folder / "run.recording")
        flags = "replay", "run.replay", *self.flags, "--record"
        self.assert_kept("c.json", "an exported chat", lambda: self.vitro(*flags))

    def test_two_outputs_are_never_one_file(self):
        os.symlink("out", self.folder / "link")
        self.write("run", "other\n")
        for flags, cause in [
            (("--junit", "out", "--profile", "./out"), "the same file"),
            (("--trace", "link", "--profile", "out"), "the same file"),
            (("--junit", "run.recording", "--record"), "the same file"),
            (("-m", self.model, "--junit", "p-2.json", "--profile", "p.json"), "the same file"),
            (("run", "--record"), "the recording of both"),
        ]:
            with self.subTest(flags):
                result = self.vitro("replay", "run.replay", *flags, *self.flags)
                self.assert_fails(result, cause)
                self.assertEqual(result.stdout, "")

    def test_a_command_cannot_take_the_file_of_a_flag(self):
        result = self.chat("hi\n/export t.json\n/profile t.json\n", "--trace", "t.json")
        self.assertEqual(result.stderr.count("would be the same file"), 2)
        self.assertIn("traceEvents", json.loads((self.folder / "t.json").read_text()))

    def test_redirected_standard_output_is_not_replaced(self):
        flags = *self.flags, "-p", "hi", "--profile"
        with (self.folder / "out").open("w") as out:
            self.assert_fails(self.vitro(*flags, "out", stdout=out), "standard output")
            self.output(*flags, "/dev/stdout", stdout=out)
        answer, profile = (self.folder / "out").read_text().split("\n", 1)
        self.assertEqual((answer, json.loads(profile)["format"]), (SAYING, "vitro-profile"))


class Replacing(OutputTest):
    def test_an_empty_file_an_unrelated_one_and_an_earlier_output_are_replaced(self):
        for output, write in self.writers().items():
            for earlier in "", "GGUF notes\n# You\n", None:
                with self.subTest(output=output, earlier=earlier):
                    path = self.folder / "out" if earlier is None else self.write("out", earlier)
                    inode = path.stat().st_ino
                    self.assertEqual(write("out").returncode, 0)
                    self.assertNotEqual(path.stat().st_ino, inode)

    def test_the_mode_stays_and_a_link_is_written_through(self):
        self.addCleanup(os.umask, os.umask(0o022))
        link, real = self.write("links/other", "").with_name("out"), self.folder / "real"
        link.symlink_to("../real")
        for output, write in self.writers().items():
            for mode in 0o600, 0o664, None:
                with self.subTest(output=output, mode=mode):
                    real.unlink(missing_ok=True)
                    if mode:
                        self.write("real", "old").chmod(mode)
                    write("links/out")
                    self.assertTrue(link.is_symlink())
                    self.assertGreater(real.stat().st_size, len("old"))
                    self.assertEqual(stat.S_IMODE(real.stat().st_mode), mode or 0o644)

    def test_a_loop_of_links_is_refused(self):
        os.symlink("loop", self.folder / "loop")
        self.assert_fails(self.writers()["--html"]("loop"), "loop", "symbolic links")

    def test_the_owner_and_the_group_stay(self):
        if os.geteuid() != 0:
            self.skipTest("only root can give a file away")
        page = self.write("page", "old")
        os.chown(page, 12, 34)
        self.output("report", PROFILE, "--html", page)
        self.assertEqual((page.stat().st_uid, page.stat().st_gid), (12, 34))

    def test_an_acl_stays(self):
        # Tag, permissions and id of: the owner, user 12, the group, the mask and others.
        entries = (1, 6, -1), (2, 4, 12), (4, 0, -1), (16, 4, -1), (32, 0, -1)
        acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
        page = self.write("page", "old")
        try:
            os.setxattr(page, "system.posix_acl_access", acl)
        except OSError:
            self.skipTest("the file system has no ACLs")
        self.output("report", PROFILE, "--html", page)
        self.assertEqual(os.getxattr(page, "system.posix_acl_access"), acl)
