"""vitro tokenize. In the tiny model a byte's id is its value, and <|im_end|> is 258."""

import struct

from harness import VitroTest
from model_bytes import ARRAY, gguf, key, text, texts


class TokenizeTest(VitroTest):
    def setUp(self):
        super().setUp()
        self.model = self.tiny_model()

    def tokenize(self, *flags, **options):
        return self.output("tokenize", "-m", self.model, *flags, **options)

    def test_text_comes_from_a_flag_a_file_or_a_pipe(self):
        prompt, ids = "hé<|im_end|>", "[104, 195, 169, 258]\n"
        self.assertEqual(self.tokenize("--ids", "-p", prompt), ids)
        self.assertEqual(self.tokenize("--ids", "-f", self.write("text", prompt)), ids)
        self.assertEqual(self.tokenize("--ids", piped=prompt), ids)

    def test_a_files_bytes_are_read_as_they_are(self):
        content = b"\xef\xbb\xbfa\r\n\x00\xff\n"
        found = self.tokenize("--ids", "--no-bos", "-f", self.write("text", content))
        self.assertEqual(found, f"{list(content)}\n")

    def test_an_empty_text_has_no_tokens(self):
        self.assertEqual(self.tokenize("--ids", piped=""), "[]\n")

    def test_the_table_escapes_what_a_terminal_would_obey(self):
        self.assertEqual(
            self.tokenize(piped=b"a\n\x1b\xc2<|im_end|>").splitlines(),
            [
                "    97 -> 'a'",
                r"    10 -> '\n'",
                r"    27 -> '\x1b'",
                r"   194 -> '\xc2'",
                "   258 -> '<|im_end|>'",
            ],
        )

    def test_a_checkpoint_needs_no_conversion(self):
        self.model = self.tiny_model("--checkpoint", name="checkpoint")
        self.assertEqual(self.tokenize("--ids", "-p", "a<|im_end|>"), "[97, 258]\n")

    def test_an_unsupported_tokenizer_is_named(self):
        other = self.write("other.gguf", self.model.read_bytes().replace(b"gpt2", b"bert", 1))
        self.assert_fails(self.vitro("tokenize", "-m", other, "-p", "a"), other, "'bert'")

    def test_a_missing_file_is_named(self):
        self.assert_fails(self.vitro("tokenize", "-m", self.model, "-f", "absent"), "absent")

    def vocabulary(self, architecture, model, tokens, *more):
        keys = [key("general.architecture", architecture), key("tokenizer.ggml.model", model)]
        return self.write("v.gguf", gguf([*keys, texts("tokenizer.ggml.tokens", tokens), *more]))

    def test_gemma_3_gets_no_space_prefix_by_default(self):
        tokens = ["a", "\u2581", "\u2581a"]
        scores = text("tokenizer.ggml.scores") + struct.pack("<IIQ3f", ARRAY, 6, 3, 0, 0, 0)
        for architecture, ids in ("gemma3", "[0]\n"), ("llama", "[2]\n"):
            self.model = self.vocabulary(architecture, "llama", tokens, scores)
            self.assertEqual(self.tokenize("--ids", "--no-bos", "-p", "a"), ids)

    def test_llama_3_is_known_without_the_name_of_its_pretokenizer(self):
        numbers = [str(number) for number in range(128009)]
        merges = texts("tokenizer.ggml.merges", ["1 2"])
        for pre in [], [key("tokenizer.ggml.pre", "default")]:
            self.model = self.vocabulary("llama", "gpt2", [*numbers, "<|eot_id|>"], merges, *pre)
            self.assertEqual(self.tokenize("--ids", "-p", "12345"), "[123, 45]\n")
        other = self.vocabulary("llama", "gpt2", [*numbers, "<|other|>"], merges)
        self.assert_fails(self.vitro("tokenize", "-m", other, "-p", "1"), "tokenizer.ggml.pre")

    def test_gpt_oss_is_known_without_the_name_of_its_pretokenizer(self):
        tokens, merges = ["a", "B", "aB"], texts("tokenizer.ggml.merges", ["a B"])
        for architecture in "gptoss", "gpt-oss":
            for pre in [], [key("tokenizer.ggml.pre", "default")]:
                self.model = self.vocabulary(architecture, "gpt2", tokens, merges, *pre)
                self.assertEqual(self.tokenize("--ids", "-p", "aB"), "[0, 1]\n")
