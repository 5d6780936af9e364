"""One answer on standard output: where its prompt comes from, and how it ends."""

import os
import signal
import subprocess

from harness import PATIENCE_SECONDS, VitroTest, read_until

SAYING = "Hi, w\u00f6rld \u2603."
ENDLESS = ("--say", "more\n", "--loop", "--context", 1_000_000)


class Answer(VitroTest):
    def saying(self, text=SAYING):
        return "-m", self.tiny_model("--say", text), "--temp", 0

    def test_the_answer_is_all_that_a_pipe_gets(self):
        result = self.vitro(*self.saying(), "-p", "hi", "-t", 1)
        self.assertEqual((result.returncode, result.stdout, result.stderr), (0, SAYING + "\n", ""))

    def test_the_llama_cpp_line_runs_unchanged(self):
        name = "meta-llama-3.1-8b-instruct-Q8_0.gguf"
        self.tiny_model("--say", SAYING, "--no-template", name=name)
        flags = "-m", name, "-no-cnv", "-t", 32, "-n", 512, "-p", "what is a LLM?", "--seed", 0
        self.assertEqual(self.output(*flags), SAYING + "\n")

    def test_n_limits_the_reply(self):
        result = self.vitro(*self.saying("abcdefgh"), "-p", "hi", "-n", 3)
        self.assertEqual(result.stdout, "abcdef\n")
        self.assert_fails(result, "cut short", "-n 3", status=0)

    def test_an_overridden_flag_is_named(self):
        result = self.vitro(*self.saying(), "-p", "hi", "-n", 99, "--predict", 98, "-t", 1, "-t", 1)
        self.assert_fails(result, "--predict was given more than once", status=0)

    def test_a_stray_byte_in_piped_text_gets_a_note(self):
        result = self.vitro(*self.saying(), "-p", "Explain", piped=b"na\xefve\n")
        self.assertEqual(result.stdout, SAYING + "\n")
        self.assert_fails(result, "1 byte became U+FFFD", status=0)
        self.assert_fails(self.vitro(*self.saying(), piped="hi".encode("utf-16")), "not UTF-8")

    def test_a_models_escape_codes_are_made_harmless(self):
        self.assertEqual(self.output(*self.saying("a\x1b[2J\x07"), "-p", "hi"), "a␛[2J␇\n")

    def test_the_seed_decides_the_text(self):
        flags = "-m", self.tiny_model(), "-p", "hi", "-n", 40, "--temp", 2, "--min-p", 0
        first, again, other = (self.output(*flags, "-s", seed) for seed in (1, 1, 2))
        self.assertEqual(first, again)
        self.assertNotEqual(first, other)

    def test_a_terminal_is_told_the_speed_and_the_seed(self):
        _, terminal = self.on_terminal(*self.saying("abcdef"), "-no-cnv", "-p", "hi", "-s", 9)
        shown = read_until(terminal, rb"seed \d+\r\n").decode()
        self.assertRegex(shown, r"read 2 tokens in [\d.]+ s, wrote 3 at [\d.]+ tok/s, seed 9\r")

    def test_too_many_threads_get_a_warning(self):
        one_core = {min(os.sched_getaffinity(0))}
        flags = *self.saying(), "-p", "hi", "-t", 3
        result = self.vitro(*flags, preexec_fn=lambda: os.sched_setaffinity(0, one_core))
        self.assertEqual(result.stdout, SAYING + "\n")
        self.assertIn("3 threads share 1 core;", result.stderr)

    def test_a_reply_that_fills_the_context_fails(self):
        result = self.vitro("-m", self.tiny_model(*ENDLESS), "-p", "hi", "-c", 64, "--temp", 0)
        self.assertTrue(result.stdout.startswith("more\nmore\n"))
        self.assert_fails(result, "cut short", 64)

    def start_endless(self, *flags):
        process = self.start("-m", self.tiny_model(*ENDLESS), "-p", "hi", "--temp", 0, *flags)
        self.assertEqual(process.stdout.readline(), b"more\n")
        return process

    def test_ctrl_c_gives_130_and_still_writes_the_profile(self):
        process = self.start_endless("--profile", "p.json")
        process.send_signal(signal.SIGINT)
        result = self.finish(process)
        self.assertEqual((result.returncode, result.stderr), (130, ""))
        self.assertIn("vitro-profile", (self.folder / "p.json").read_text())

    def test_a_closed_pipe_ends_it_quietly(self):
        process = self.start_endless()
        process.stdout.close()
        self.assertEqual((process.wait(PATIENCE_SECONDS), process.stderr.read()), (0, b""))

    def test_silent_input_is_waited_for_with_a_note(self):
        process = self.start(*self.saying(), "-p", "hi", stdin=subprocess.PIPE)
        self.assertIn(b"waiting for standard input", process.stderr.readline())
        self.assertEqual(self.finish(process, b"at last").stdout, SAYING + "\n")

    def test_under_a_launcher_open_input_is_not_read(self):
        for variable, rank in ("OMPI_COMM_WORLD_RANK", "3"), ("PMI_RANK", "12"):
            flags = *self.saying(), "-p", "hi", "--profile", "p.json"
            process = self.start(*flags, stdin=subprocess.PIPE, env={variable: rank})
            self.assertEqual(process.wait(PATIENCE_SECONDS), 0)
            self.assertTrue((self.folder / f"p.{rank}.json").exists())
        self.assertFalse((self.folder / "p.json").exists())


class Prompt(VitroTest):
    """A template that raises its messages as an error shows exactly what the model was sent."""

    def assert_sends(self, expected, *flags, **options):
        self.write(
            "show.jinja",
            "{{ raise_exception(messages | map(attribute='content') | list | tojson) }}",
        )
        flags = "-m", self.tiny_model(), "--chat-template-file", "show.jinja", *flags
        self.assert_fails(self.vitro(*flags, **options), expected)

    def test_p_is_taken_as_it_is(self):
        self.assert_sends(r'["C:\\new\\table"]', "-p", r"C:\new\table")

    def test_piped_text_is_a_prompt(self):
        self.assert_sends(r'["a\nb"]', piped="a\nb\n")

    def test_piped_text_follows_p_in_one_message(self):
        self.assert_sends(r'["Sum up:\n\ntext"]', "-p", "Sum up:", piped="text\n")

    def test_repeated_flags_are_joined(self):
        self.assert_sends(r'["a\n\nb", "c\n\nd"]', "-sys", "a", "-sys", "b", "-p", "c", "-p", "d")
        a, b = self.write("a", "one\n"), self.write("b", "two\n")
        self.assert_sends(r'["two\n\none", "one\n\ntwo"]', "-sysf", b, "-sysf", a, "-f", a, "-f", b)

    def test_the_system_prompt_comes_first(self):
        self.assert_sends('["Be brief.", "hi"]', "-sys", "Be brief.", "-p", "hi")

    def test_files_read_the_same_however_they_were_saved(self):
        for saved in "a\nb", "a\nb\n", "\ufeffa\r\nb\r\n", "a\rb\r":
            file = self.write("text", saved)
            self.assert_sends(r'["a\nb", "a\nb"]', "-sysf", file, "-f", file)
