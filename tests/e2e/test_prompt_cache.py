"""--prompt-cache: a single answer starts from the KV cache of an earlier one."""

import fcntl
import re

from api_server import ApiServer
from harness import VitroTest, limit_file_size

DOCUMENT = "".join(f"line {i}. " for i in range(60))  # a token is a byte


class PromptCache(VitroTest):
    def setUp(self):
        super().setUp()
        self.cache = self.folder / "cache"
        self.use()

    def use(self, *flags, name="tiny.gguf"):
        self.flags = "-m", self.tiny_model(*flags, name=name), "-t", 1, "-s", 1, "-n", 8, "-b", 64

    def run_cached(self, *flags, prompt=DOCUMENT, **options):
        return self.vitro(*self.flags, "-p", prompt, "--prompt-cache", "cache", *flags, **options)

    def prefilled(self, *flags, prompt=DOCUMENT):
        """The tokens that were computed, for the same answer as without a cache."""
        result = self.run_cached("--perf", *flags, prompt=prompt)
        self.assertEqual(result.stdout, self.output(*self.flags, "-p", prompt), result.stderr)
        return int(re.search(r"prefill: (\d+)", result.stderr)[1])

    def test_the_second_run_computes_only_what_differs(self):
        self.assertGreater(self.prefilled(), len(DOCUMENT))
        self.assertEqual(self.cache.stat().st_mode & 0o777, 0o600)
        self.assertEqual(self.prefilled("--prompt-cache-all"), 1)
        self.assertLess(self.prefilled(prompt=DOCUMENT + "why?"), 20)

    def test_a_window_resumes_from_inside_the_message(self):
        self.use("--window", 32)
        self.prefilled(prompt=DOCUMENT + "why?")
        self.assertLess(self.prefilled(prompt=DOCUMENT + "how?"), 100)
        self.assertGreater(self.prefilled(prompt=DOCUMENT[:300] + "a" * 200), 500)
        self.assertLess(self.prefilled(prompt=DOCUMENT[:300] + "b" * 200), 250)

    def test_another_models_cache_is_replaced_unless_it_is_read_only(self):
        self.prefilled()
        saved = self.cache.read_bytes()
        self.assertLess(self.prefilled("--prompt-cache-ro", prompt=DOCUMENT + "why?"), 20)
        self.use("--type", "Q4_0", name="other.gguf")
        self.assertGreater(self.prefilled("--prompt-cache-ro"), len(DOCUMENT))
        self.assertEqual(self.cache.read_bytes(), saved)
        self.assertGreater(self.prefilled(), len(DOCUMENT))
        self.assertEqual(self.prefilled(), 1)

    def test_damage_is_mended_behind_a_link(self):
        self.cache.symlink_to(self.write("target", ""))
        self.prefilled()
        self.cache.write_bytes(self.cache.read_bytes()[:-1] + b"\xff")
        self.assertGreater(self.prefilled(), len(DOCUMENT))
        self.assertEqual(self.prefilled(), 1)
        self.assertTrue(self.cache.is_symlink())

    def test_any_other_file_is_left_as_it_is(self):
        self.write("cache", "notes")
        self.assert_fails(self.run_cached(), "--prompt-cache: cache: not a cache")
        self.assertEqual(self.cache.read_text(), "notes")

    def test_runs_may_share_it(self):
        prompts = [f"{DOCUMENT}{i}?" for i in range(4)]
        runs = [self.start(*self.flags, "-p", p, "--prompt-cache", "cache") for p in prompts]
        for prompt, run in zip(prompts, runs, strict=True):
            self.assertEqual(self.finish(run).stdout, self.output(*self.flags, "-p", prompt))
        self.assertLess(self.prefilled(), 20)
        saved = self.cache.read_bytes()
        with self.cache.open() as reader:
            fcntl.flock(reader, fcntl.LOCK_SH)
            self.assertLess(self.prefilled(prompt=DOCUMENT + "why?"), 20)
        self.assertEqual(self.cache.read_bytes(), saved)

    def test_a_full_disk_costs_only_the_cache(self):
        result = self.run_cached(preexec_fn=limit_file_size(1000))
        self.assertEqual(result.stdout, self.output(*self.flags, "-p", DOCUMENT))
        self.assertEqual(result.returncode, 0)
        self.assertIn("the prompt cache was not saved: cache: File too large", result.stderr)

    def test_where_it_cannot_apply_it_says_so(self):
        self.assert_fails(self.run_cached("--prompt-cache-ro"), "cache: No such file")
        self.assert_fails(self.run_cached("-cnv"), "single answer", status=2)
        self.assert_fails(self.run_cached("--api", ApiServer(self).url), "server", status=2)
        self.assert_fails(self.vitro("-p", "a", "--prompt-cache-ro"), "needs a file", status=2)
        self.assertFalse(self.cache.exists())
        self.cache.mkdir()
        self.assert_fails(self.run_cached(), "cache: Is a directory")
