"""Running under ulimit -v and ulimit -d. A sanitizer reserves terabytes, so these tests take the
build that users get."""

import os
import re
import resource
import subprocess

from harness import PATIENCE_SECONDS, UNSANITIZED_VITRO, VitroTest

MB = 10**6
TRAINED = 2**20  # a full cache of the tiny model then takes 1.1 GB
SAYING = "It runs."


class AddressSpace(VitroTest):
    def setUp(self):
        super().setUp()
        self.env["OPENBLAS_NUM_THREADS"] = "4"

    def limited(self, size, *arguments, kind=resource.RLIMIT_AS, piped=""):
        return subprocess.run(
            [UNSANITIZED_VITRO, *map(str, arguments)],
            preexec_fn=lambda: resource.setrlimit(kind, (size, size)),
            input=piped,
            cwd=self.folder,
            env=self.env,
            timeout=PATIENCE_SECONDS,
            capture_output=True,
            text=True,
            check=False,
        )

    def test_it_exits(self):
        self.assertRegex(self.limited(200 * MB, "--version").stdout, "^vitro ")

    def test_no_library_starts_a_thread_and_the_process_is_as_it_was_started(self):
        os.mkfifo(self.folder / "pipe")
        process = self.start("template", "pipe")
        with (self.folder / "pipe").open("w"):  # returns once vitro has opened it, in main
            threads = os.listdir(f"/proc/{process.pid}/task")
            self.assertEqual(os.sched_getaffinity(process.pid), os.sched_getaffinity(0))
        self.assertEqual(len(threads), 1)

    def test_the_default_context_shrinks_and_inspect_agrees(self):
        model = self.tiny_model("--say", SAYING, "--context", TRAINED)
        for kind, size in (resource.RLIMIT_AS, 550 * MB), (resource.RLIMIT_DATA, 450 * MB):
            flags = "-m", model, "-t", 2, "-p", "hi", "--profile", "p.json"
            result = self.limited(size, *flags, kind=kind)
            self.assertEqual((result.returncode, result.stdout), (0, SAYING + "\n"), result.stderr)
            profile = (self.folder / "p.json").read_text()
            self.assertEqual(re.search(r'"context": (\d+)', profile)[1], str(TRAINED // 4))
            shown = self.limited(size, "inspect", model, kind=kind).stdout
            self.assertRegex(shown, rf"context +{TRAINED // 4} tokens .*\n +the context is ")

    def test_a_chosen_context_that_cannot_be_reserved_is_an_error(self):
        result = self.limited(500 * MB, "-m", self.tiny_model(), "-p", "hi", "-c", TRAINED)
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stderr, r"cannot reserve 1\.1 GB for the context \(-c ")

    def test_an_unquantized_model_runs_without_room_for_the_buffers_of_openblas(self):
        model = self.tiny_model("--say", SAYING, "--type", "F16")
        result = self.limited(200 * MB, "-m", model, "-t", 2, "-p", "A batch of many tokens.")
        self.assertEqual((result.returncode, result.stdout), (0, SAYING + "\n"), result.stderr)

    def test_the_benchmark_of_openblas_is_refused(self):
        self.assert_fails(self.limited(400 * MB, "bench", "--kernels"), "address space")

    def test_a_huge_prompt_is_refused_before_it_is_rendered(self):
        flags = "-m", self.tiny_model(), "-t", 2, "-p", "Summarize"
        for mode in [], ["-no-cnv"]:
            result = self.limited(600 * MB, *flags, *mode, piped="word " * (20 * MB))
            self.assert_fails(result, "too long", "4096")
