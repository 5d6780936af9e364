"""vitro replay: scripts, checks, recordings and the forms of the results."""

import json
import signal
from xml.etree import ElementTree

from api_server import ApiServer
from harness import ROOT, VitroTest, read_until

SAYING = "Hello there."


class ReplayTest(VitroTest):
    def setUp(self):
        super().setUp()
        self.model = self.tiny_model("--say", SAYING)

    def replay(self, *arguments, **options):
        return self.vitro("replay", "-m", self.model, "-t", 1, *arguments, **options)

    def results(self, *arguments, status=0, **options):
        result = self.replay(*arguments, "-o", "json", **options)
        self.assertEqual(result.returncode, status, result.stderr + result.stdout)
        return json.loads(result.stdout)

    def column(self, field, *arguments, **options):
        """A field of each turn, script by script."""
        scripts = self.results(*arguments, **options)["scripts"]
        return [[turn[field] for turn in script["turns"]] for script in scripts]

    def junit(self):
        return ElementTree.parse(self.folder / "junit.xml").getroot()


class Scripts(ReplayTest):
    def test_how_a_file_was_saved_changes_nothing(self):
        clean = '# note\n/set temp 0\ncafé\n/expect there\\.$\n"""\na\n\n b\n"""\n\\/x\n'
        forms = "\ufeff" + clean, clean.replace("\n", "\r\n"), clean.replace("\n", " \t\n")
        forms += clean, clean.rstrip()
        paths = [self.write(f"{number}.replay", form) for number, form in enumerate(forms)]
        self.assertEqual(self.column("prompt", *paths), [["café", "a\n\n b", "/x"]] * len(forms))

    def test_every_script_is_checked_before_the_model_loads(self):
        self.model = "absent.gguf"
        self.write("good.replay", "hi\n")
        for text, *causes in [
            (b"hi\ncaf\xe9\n", "bad.replay", "line 2", "UTF-8"),
            ("hi\n".encode("utf-16"), "bad.replay", "line 1", "UTF-8"),
            ("hi\n\n/retyr\n", "bad.replay:3:", "/retry"),
            ("/set temp hot\nhi\n", "bad.replay:1:", "temp"),
            ("hi\n/expect (a\n", "bad.replay:2:", "parenthesis"),
            ("/expect a\nhi\n", "bad.replay:1:", "no reply"),
            ("hi\n/read absent.txt\n", "bad.replay:2:", "absent.txt"),
            ("hi\n/model no.gguf\n", "bad.replay:2:", "no.gguf"),
            ("hi\n/load 1\n", "bad.replay:2:", "/load"),
            ("/usr/bin is what?\n", "bad.replay:1:", "put \\ before"),
            ("a\n" * 100_001, "bad.replay:100001:", "100000 messages"),
            ("hi\n\u00a0/expect a\n", "bad.replay:2:", "looks like a check"),
            ("hi\n/bye\n/expect a\n", "bad.replay:3:", "never run"),
            ("# nothing\n", "bad.replay", "no message"),
        ]:
            with self.subTest(text[:40]):
                self.write("bad.replay", text)
                self.assert_fails(self.replay("good.replay", "bad.replay"), *causes)
        self.assert_fails(self.replay("good.replay", "--junit", "no/j.xml"), "no/j.xml")

    def test_data_is_not_played_as_a_script(self):
        rows = '{"prompt": "hi"}\n{"prompt": "so"}\n'
        for name, content, cause in [
            ("a.csv", "prompt,expected\nhi,Hello\n", "a data file"),
            ("a.TSV", "prompt\texpected\nhi\tHello\n", "a data file"),
            ("a.jsonl", rows, "a data file"),
            ("a.json", "[]", "a data file"),
            ("rows.txt", rows, "JSON"),
            ("list", '[\n  "hi"\n]', "JSON"),
            ("copy.replay", '{\n  "format": "vitro-recording"\n}', "a recording"),
            ("chat.md", "# hi\n\n## You\n\nhi\n", "an exported chat"),
            ("model", self.model.read_bytes(), "a model"),
        ]:
            with self.subTest(name):
                self.assert_fails(self.replay(self.write(name, content)), f"is {cause}, not a")
        self.assert_fails(self.replay("-", piped=rows), "is JSON, not a script")
        scripts = self.write("rows.replay", rows), self.write("a.txt", "[1] is what?\n")
        self.assertEqual(self.column("prompt", *scripts), [rows.splitlines(), ["[1] is what?"]])

    def test_paths_start_at_the_script_and_leave_no_trace_in_the_prompt(self):
        self.write("tests/notes.txt", "the contents\n")
        script = self.write("tests/a.replay", "/read notes.txt\nSum it up.\n")
        self.results("tests/a.replay", "--record")
        self.assertIn("the contents", (self.folder / "tests/a.recording").read_text())
        self.assertEqual(self.results(script)["models"][0]["checks_passed"], 1)

    def test_model_changes_the_model_of_its_own_script_alone(self):
        scripts = self.write("tests/a.replay", "a\n/model o.gguf\nb\n"), self.write("b.replay", "c")
        self.tiny_model("--say", "Other.", name="tests/o.gguf")
        for flags in ("--record",), ("--parallel", 2, "--profile", "p.json"):
            replies = self.column("reply", *scripts, scripts[0], *flags)
            self.assertEqual(replies, [[SAYING, "Other."], [SAYING], [SAYING, "Other."]])
        self.tiny_model("--say", "Changed.", name="tests/o.gguf")
        self.assertRegex(self.replay(scripts[0]).stdout, "changed +model was")
        self.assert_fails(self.replay(scripts[0], "-m", self.model), "/model", "several -m")

    def test_an_exported_chat_changes_its_model_where_the_chat_did(self):
        self.tiny_model("--say", "Other.", name="o.gguf")
        self.output("-m", self.model, "--plain", piped="a\n/model o.gguf\nb\n/export a.replay\n")
        self.assertEqual(self.column("reply", "a.replay"), [[SAYING, "Other."]])

    def test_one_script_shows_its_conversation(self):
        shown = self.replay(self.write("a.replay", "hi\n/continue\n"), "-n", 1).stdout
        self.assertRegex(shown, r"\A\n> hi\nHe\w*\nThe reply reached .* goes on\.\n\w")

    def test_the_users_config_and_chats_play_no_part(self):
        self.write(".config/vitro/config", "n-predict = 1\nnonsense\n")
        self.assertEqual(self.column("reply", self.write("a.replay", "hi\n")), [[SAYING]])
        self.assertFalse((self.folder / ".local").exists())

    def test_the_date_is_fixed_in_every_time_zone(self):
        self.write("date.jinja", "{{ raise_exception(strftime_now('%Y-%m-%d %H')) }}")
        self.write("a.replay", "/new\nhi\n")
        result = self.replay("a.replay", "--chat-template-file", "date.jinja", env={"TZ": "X-14"})
        self.assertRegex(result.stdout, "a.replay:2: .*2025-01-01 12")

    def test_an_exported_chat_plays_to_the_same_replies(self):
        self.model = self.tiny_model("--type", "Q8_0")
        lines = "/set n-predict 9\n/system Be brief.\n# one\n/retry\ntwo\n/export a.replay\n"
        self.output("-m", self.model, "--plain", piped=lines + "/export a.json\n")
        replies = self.column("reply", "a.replay")[0]
        self.assertEqual(self.column("prompt", "a.replay"), [["# one", "two"]])
        exported = json.dumps(json.loads((self.folder / "a.json").read_text()))
        for reply in replies:
            self.assertIn(json.dumps(reply), exported)

    def test_what_ships_runs_by_name_from_anywhere(self):
        listing = self.output("replay")
        for path in [*ROOT.glob("prompts/*.replay"), *ROOT.glob("prompts/system/*.txt")]:
            first_line = (
                path.read_text().rpartition("\n---\n")[2].splitlines()[0].removeprefix("# ")
            )
            self.assertIn(f"  {path.stem:12}{first_line}\n", listing)
        self.results("llm", "-sysf", "concise", "--record")
        turn = json.loads((self.folder / "llm.recording").read_text())["turns"][0]
        self.assertEqual(turn["prompt"], "what is a LLM?")
        concise = (ROOT / "prompts/system/concise.txt").read_text()
        self.assertEqual(turn["settings"]["system-prompt"], concise.rstrip())
        self.write("llm", "my own\n")
        self.assertEqual(self.column("prompt", "llm", "--record"), [["my own"]])


class Checks(ReplayTest):
    def test_a_failure_shows_its_evidence_and_the_run_goes_on(self):
        self.write("a.replay", "hi\n/expect Bye\n/expect-not (?i)HELLO\nagain\n/expect ^Hello\n")
        self.write("b.replay", "hi\n/expect-not Bye\n")
        result = self.replay("a.replay", "b.replay", "--junit", "junit.xml")
        self.assert_fails(result, "1 script failed")
        evidence = f"  prompt    hi\n  reply     {SAYING}\n  pattern   Bye\n"
        self.assertIn("a.replay:2: the reply does not match\n" + evidence, result.stdout)
        self.assertIn("a.replay:3: the reply matches, and should not", result.stdout)
        self.assertIn("FAILED  a.replay: 1 of 3 checks, 2 replies", result.stdout)
        self.assertIn("passed  b.replay: 1 of 1 check, 1 reply", result.stdout)
        counts = [(suite.get("tests"), suite.get("failures")) for suite in self.junit()]
        self.assertEqual(counts, [("4", "2"), ("2", "0")])
        self.assertEqual(self.junit().find(".//failure").text, evidence)

    def test_a_command_that_fails_ends_its_script_alone(self):
        self.write("a.replay", "hi\n/undo\n/retry\nnever\n")
        self.write("b.replay", "hi\n")
        flags = "a.replay", "b.replay", "--junit", "junit.xml", "--record"
        broken, whole = self.results(*flags, status=1)["scripts"]
        self.assertIn("a.replay:3: ", broken["error"])
        self.assertEqual((len(broken["turns"]), whole["passed"]), (1, True))
        self.assertEqual(self.junit().find(".//error").get("message"), broken["error"])
        self.assertEqual([path.name for path in self.folder.glob("*.recording")], ["b.recording"])

    def test_json_has_each_turns_counts_and_times(self):
        results = self.results(self.write("a.replay", "hi\nagain\n"))
        self.assertEqual((results["format"], results["version"]), ("vitro-replay", 1))
        first, second = results["scripts"][0]["turns"]
        self.assertEqual((first["reused_tokens"], first["reply"]), (0, SAYING))
        self.assertGreaterEqual(second["reused_tokens"], first["prompt_tokens"])
        self.assertGreater(second["reply_tokens"] * second["tokens_per_second"], 0)
        self.assertTrue(0 < second["first_token_seconds"] < second["seconds"])

    def test_a_full_context_is_not_silent(self):
        scripts = [self.write("a.replay", "hi\n" * 20).name] * 2
        self.assertGreater(self.column("forgotten_turns", *scripts, "-c", 128)[0][-1], 0)
        self.assertIn("note: the context is full", self.replay(*scripts, "-c", 128).stdout)

    def test_cut_replies_and_a_lack_of_checks_are_told_in_every_form(self):
        self.write("a.replay", "hi\n/set n-predict 1\nso\nand\n")
        self.write("b.replay", "hi\n/expect Hello\n")
        shown = self.replay("a.replay", "b.replay").stdout
        self.assertRegex(shown, r"passed  a.replay: no checks, 3 replies in .* s, 2 cut short\n")
        self.assertRegex(shown, r"passed  b.replay: 1 of 1 check, 1 reply in [\d.]+ s\n")
        self.assertIn("1 script with no checks, 2 of 4 replies cut short", shown)
        results = self.results("a.replay", "b.replay", "--junit", "junit.xml")
        scripts = [(each["unchecked"], each["replies_cut_short"]) for each in results["scripts"]]
        self.assertEqual(scripts, [(True, 2), (False, 0)])
        [model] = results["models"]
        self.assertEqual((model["scripts_unchecked"], model["replies_cut_short"]), (1, 2))
        notes = (
            "a.replay: note: the script has no checks, so any reply passes\n"
            "a.replay:3: note: this reply and 1 more were cut short\n"
        )
        self.assertEqual([suite.findtext("system-out") for suite in self.junit()], [notes, None])

    def test_markup_and_controls_stay_text(self):
        reply = ']]><a b="&\x01\x1b[2J\x9b\uffff'
        self.model = self.tiny_model("--say", reply)
        path = self.write('<"&\x1b\udcff.replay', "hi\n/expect <none>\n")
        result = self.replay(bytes(path), "-o", "json", "--junit", "junit.xml")
        self.assertEqual(json.loads(result.stdout)["scripts"][0]["turns"][0]["reply"], reply)
        self.assertIn(']]><a b="&␁␛[2J\ufffd\ufffd', self.junit().find(".//failure").text)
        self.assertNotRegex(result.stdout + self.replay(bytes(path)).stdout, "[\x01\x1b\x9b]")

    def test_a_signal_keeps_the_results_so_far(self):
        self.model = self.tiny_model("--say", "on ", "--loop", "--context", 1 << 18)
        self.write("a.replay", "/set n-predict 2\nhi\n/expect on\n")
        self.write("endless.replay", "hi\n")
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
            scripts = "a.replay", "endless.replay", "a.replay"
            files = "--junit", "junit.xml", "--profile", f"{number}.json"
            process = self.start("replay", "-m", self.model, "-t", 1, *scripts, *files, bufsize=0)
            read_until(process.stdout, rb"passed  a.replay.*\n")
            process.send_signal(number)
            result = self.finish(process)
            self.assertEqual(result.returncode, 130)
            self.assertIn("1 of 3 scripts passed", result.stdout)
            self.assertEqual([suite.get("skipped") for suite in self.junit()], ["0", "1", "1"])
            self.assertTrue((self.folder / f"{number}.json").exists())
            (self.folder / "junit.xml").unlink()

    def test_several_models_are_compared(self):
        self.write("a.replay", "hi\n/expect Hello\n")
        self.results("a.replay", "--record")
        self.tiny_model("--say", "Bye now.", name="other.gguf")
        result = self.replay("a.replay", "-m", "other.gguf", "--profile", "p.json")
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stdout, r"tiny.gguf +\| +0 \| +2 of 2 \| +[\d.]+ \| +[\d.]+ \|")
        self.assertRegex(result.stdout, r"other.gguf +\| +1 \| +0 of 1 \|")
        self.assertIn("decode", self.output("report", "p-1.json", "p-2.json").lower())
        self.assert_fails(self.replay("a.replay", "-m", "other.gguf", "--record"), "one", status=2)


class Recordings(ReplayTest):
    def setUp(self):
        super().setUp()
        self.model = self.tiny_model("--type", "Q8_0")
        self.scripts = [f"{number}.replay" for number in range(5)]
        for number, name in enumerate(self.scripts):
            self.write(name, f"/set n-predict {6 + 5 * number}\nhi {number}\nand?\n/retry\n")
        self.results("0.replay", "--record")

    def failure(self, *flags):
        [check] = self.results("0.replay", *flags, status=1)["scripts"][0]["checks"]
        return check["message"] + "\n" + check["details"]

    def edit_recording(self, old, new):
        self.write("0.recording", (self.folder / "0.recording").read_text().replace(old, new))

    def test_threads_batches_and_parallel_scripts_change_nothing(self):
        replies = self.column("reply", *self.scripts, "--record", "--isa", "portable")
        self.assertEqual(len({reply for script in replies for reply in script}), 15)
        for flags in ("-t", 5, "-b", 3), ("--parallel", 3), ("--parallel", 8, "-b", 3):
            results = self.results(*self.scripts, *flags)
            self.assertEqual(results["models"][0]["checks_passed"], len(self.scripts))
        self.assertEqual(self.column("reply", *self.scripts, "--parallel", 2), replies)

    def test_what_changed_is_named(self):
        self.assertRegex(self.failure("--seed", 1), r"(?s)at token \d.*changed +seed was 0, is 1\n")
        self.assertIn("temp was 0.8, is 5", self.failure("--temp", 5))
        self.assertIn("system-prompt was none, is Hm", self.failure("-sys", "Hm"))
        self.edit_recording('"arithmetic version": "', '"arithmetic version": "9')
        self.assertIn("arithmetic version was 9", self.failure("--seed", 1))
        self.model = self.tiny_model("--say", SAYING)
        self.assertIn("model was", self.failure())

    def test_every_reply_that_differs_is_reported(self):
        recording = json.loads((self.folder / "0.recording").read_text())
        recording["turns"][0]["reply"], recording["turns"][2]["reply"] = "first", "third"
        self.write("0.recording", json.dumps(recording))
        [check] = self.results("0.replay", status=1)["scripts"][0]["checks"]
        self.assertEqual([failure["line"] for failure in check["failures"]], [2, 4])
        self.assertLessEqual(check["failures"][0].items(), check.items())
        shown = self.replay("0.replay", "--junit", "junit.xml").stdout
        both = r"(?s)0.replay:2: .*recorded  first\n.*0.replay:4: .*recorded  third\n.*: 2 replies"
        self.assertRegex(shown, both)
        self.assertRegex(self.junit().findtext(".//failure"), both)

    def test_a_script_that_breaks_still_reports_the_replies_that_differed(self):
        self.write("0.replay", "/set n-predict 6\nhi 0\n/new\n/retry\n")
        self.assertEqual(self.results("0.replay", status=1)["scripts"][0]["checks"], [])
        self.assertIn("seed was 0, is 1", self.failure("--seed", 1))

    def test_a_changed_script_fails(self):
        script = (self.folder / "0.replay").read_text()
        for changed, message in [
            (script + "more\n", "more replies"),
            (script.replace("/retry", ""), "fewer replies"),
            (script.replace("and?", "so?"), "the prompt differs"),
        ]:
            self.write("0.replay", changed)
            self.assertRegex(self.failure(), f"(?s){message}.*changed +the script")

    def test_a_damaged_or_newer_recording_is_refused_until_it_is_replaced(self):
        for old, new, cause in [
            ('"reply"', '"answer"', "turn 1 is damaged"),
            ('"version": 1', '"version": 3', "newer"),
            ("vitro-recording", "other", "not a recording"),
            ("]", "", "not valid JSON"),
        ]:
            self.edit_recording(old, new)
            self.assert_fails(self.replay("0.replay"), "0.recording", cause, "--record")
            self.results("0.replay", "--record")


class SmallRecordings(ReplayTest):
    def test_the_first_token_that_differs_is_shown(self):
        self.model = self.tiny_model("--say", "abcd")
        self.results(self.write("a.replay", "hi"), "--record", "-n", 1)
        self.assertIn(
            'token 2: it was the end of the reply, and is "cd"', self.replay("a.replay").stdout
        )

    def test_recording_an_unquantized_model_warns(self):
        self.write("a.replay", "hi")
        for kind, warns in ("F32", True), ("Q8_0", False):
            self.model = self.tiny_model("--say", SAYING, "--type", kind)
            self.assertEqual("unquantized" in self.replay("a.replay", "--record").stderr, warns)

    def test_recording_a_server_warns_and_can_still_be_compared(self):
        flags = "replay", self.write("a.replay", "hi"), "--api", ApiServer(self).url
        self.assertIn("warning: a server", self.vitro(*flags, "--record").stderr)
        self.assertIn("1 of 1 check", self.output(*flags))
