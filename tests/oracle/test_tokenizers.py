"""vitro tokenize against the tokenizers package, and against llama.cpp's published cases."""

import json
import random
import unittest

from harness import ROOT, VitroTest

try:
    import gguf
    from huggingface_hub import snapshot_download
    from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, trainers
except ImportError as missing:
    raise unittest.SkipTest(f"needs the package {missing.name}") from None

CHECKPOINT = "HuggingFaceTB/SmolLM2-135M-Instruct"
VOCABULARIES = ROOT.parent / "shared/data/vocab"

FRAGMENTS = [
    *"The quick brown fox naïve Ünïcödé CamelCaseName HTTPServer snake_case ǅungla".split(),
    *"'s 'T 're 'VE 'm 'll 'D 'ſ ’s don't I'M".split(),
    *"0 42 1234567 3.14 1,000 ½ ٣٤٥ ²³ Ⅷ x86_64".split(),
    *"Привет γειά שלום مرحبا नमस्ते สวัสดี 你好，世界 こんにちは 안녕 😀 👩‍👩‍👧 🇫🇷 𝔘𝔫𝔦".split(),
    *'. ... ?! -- // /* "quoted" (a) {b} $5 a@b.c https://example.org/?q=1 \\n'.split(),
    *"<|im_start|> <|im_end|> <|endoftext|> <|im_ <repo_name> </s>".split(),
    *[" ", " ", " ", "  ", "     ", "\t", "\n", "\n\n", "\r\n", " \n ", "/\n", "\v\f"],
    *["\u00a0", "\u0085", "\u180e", "\u2003", "\u2028", "\u3000", "\u200b", "\ufeff", "\ufffd"],
    *["e\u0301", "\u0301", "\u1100\u1161", "\u212b", "\x00", "\x04", "\x1b[0m", "\x1f", "\x7f"],
]

# The patterns in the models' own tokenizer.json files.
CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
LEAD = r"[^\r\n\p{L}\p{N}]?"
UPPER, LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
SYMBOLS, SPACES = r" ?[^\s\p{L}\p{N}]+", r"\s*[\r\n]+|\s+(?!\S)|\s+"
WORDS = [f"{LEAD}{UPPER}*{LOWER}+", f"{LEAD}{UPPER}+{LOWER}*"]
LLAMA3 = [CONTRACTION, LEAD + r"\p{L}+", r"\p{N}{1,3}", SYMBOLS + r"[\r\n]*"]
QWEN2 = [CONTRACTION, LEAD + r"\p{L}+", r"\p{N}", SYMBOLS + r"[\r\n]*"]
QWEN35 = [CONTRACTION, LEAD + r"[\p{L}\p{M}]+", r"\p{N}", r" ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*"]
TEKKEN = [*WORDS, r"\p{N}", SYMBOLS + r"[\r\n/]*"]
GPT4O = [*(f"{word}{CONTRACTION}?" for word in WORDS), r"\p{N}{1,3}", SYMBOLS + r"[\r\n/]*"]
FAMILIES = {
    "llama-bpe": LLAMA3,
    "smaug-bpe": LLAMA3,
    "qwen2": QWEN2,
    "qwen35": QWEN35,
    "tekken": TEKKEN,
    "gpt-4o": GPT4O,
}


def varied_texts(count):
    generator = random.Random(0)
    return ["".join(generator.choices(FRAGMENTS, k=generator.randrange(24))) for _ in range(count)]


def ids(test, model, text):
    return json.loads(test.output("tokenize", "-m", model, "--ids", "--no-bos", piped=text))


class RealVocabularyTest(VitroTest):
    def test_varied_texts(self):
        model = snapshot_download(
            CHECKPOINT, allow_patterns=["config.json", "tokenizer*.json", "model.safetensors"]
        )
        reference = Tokenizer.from_file(f"{model}/tokenizer.json")
        sources = [path.read_text() for path in sorted(ROOT.glob("engine/text/*.c"))]
        for text in [*varied_texts(300), *sources, "a" * 9999, " " * 9999, "\n " * 999]:
            with self.subTest(text[:200]):
                self.assertEqual(ids(self, model, text), reference.encode(text).ids)


class FamilyTest(VitroTest):
    @unittest.skipUnless(VOCABULARIES.is_dir(), "needs ../shared/data/vocab")
    def test_published_gpt2_cases(self):
        model = VOCABULARIES / "ggml-vocab-gpt-2.gguf"
        texts = model.with_suffix(".gguf.inp").read_bytes().split(b"\n__ggml_vocab_test__\n")[:-1]
        lines = model.with_suffix(".gguf.out").read_text().splitlines()
        self.assertTrue(texts)
        for text, line in zip(texts, lines, strict=True):
            with self.subTest(text):
                self.assertEqual(ids(self, model, text), [int(word) for word in line.split()])

    def write_vocabulary(self, family, bpe):
        path = self.folder / f"{family}.gguf"
        writer = gguf.GGUFWriter(path, "llama")
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre(family)
        writer.add_token_list(sorted(bpe["vocab"], key=bpe["vocab"].get))
        writer.add_token_merges([" ".join(pair) for pair in bpe["merges"]])
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.close()
        return path

    def test_each_familys_pattern(self):
        """Merges learnt from uncut text span words, so a cut in the wrong place changes the ids."""
        texts = varied_texts(2000)
        spell_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
        reference = Tokenizer(models.BPE())
        reference.pre_tokenizer = spell_bytes
        trainer = trainers.BpeTrainer(
            vocab_size=8000, initial_alphabet=spell_bytes.alphabet(), show_progress=False
        )
        reference.train_from_iterator(texts, trainer)
        bpe = json.loads(reference.to_str())["model"]
        # vitro takes these two for control tokens wherever a vocabulary has them.
        text = "".join(texts).replace("<|im_end|>", "").replace("<|endoftext|>", "")
        for family, alternatives in FAMILIES.items():
            split = pre_tokenizers.Split(Regex("|".join([*alternatives, SPACES])), "isolated")
            reference.pre_tokenizer = pre_tokenizers.Sequence([split, spell_bytes])
            reference.normalizer = normalizers.NFC() if family.startswith("qwen") else None
            reference.model.ignore_merges = family in ("llama-bpe", "tekken")
            with self.subTest(family):
                found = ids(self, self.write_vocabulary(family, bpe), text)
                self.assertTrue(found == reference.encode(text).ids, "the ids differ")
