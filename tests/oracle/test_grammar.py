"""Grammars against the jsonschema package and Python's re, and on the public sets of schemas.

SCHEMAS may name another folder of those. ROUNDS multiplies the number of seeded cases.
"""

import collections
import itertools
import json
import os
import re
import shutil
import subprocess
import types
import unittest
from fractions import Fraction
from unittest import mock

from grammar_probe import ROOT, SCHEMAS, Probe, real_schemas, spell, suite_groups
from random_schemas import RandomSchemas

try:
    import jsonschema
    import regex
except ImportError as missing:
    raise unittest.SkipTest(f"needs the package {missing.name}") from None

ROUNDS = int(os.environ.get("ROUNDS", 1))
VOCABULARY = ROOT.parent / "shared/data/vocab/ggml-vocab-gpt-2.gguf"
UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f]")
STRING = re.compile(r'"(\\.|[^"\\])*"')
SPACES = r"\t-\r \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff"
ECMA_CLASSES = {"d": "0-9", "w": "A-Za-z0-9_", "s": SPACES}


def as_ecma(pattern):
    """The pattern for Python, with the meanings that ECMA-262 gives to classes, `.` and `$`."""

    def escape(text, form):
        members = ECMA_CLASSES.get(text[1].lower())
        return form.format("^" * text[1].isupper() + members) if members else text

    def translate(match):
        text = match[0]
        if text[0] == "[":
            return re.sub(r"\\[^DSW]", lambda inner: escape(inner[0], "{}"), text)
        return {".": r"[^\n\r\u2028\u2029]", "$": r"\Z"}.get(text) or escape(text, "[{}]")

    return re.sub(r"\\.|\[(?:\\.|[^\]\\])*\]|[.$]", translate, pattern)


class Real(float):
    """A double that remembers the decimal from which it was rounded."""

    def __init__(self, text):
        self.text = text

    def __repr__(self):
        return self.text


def parse(text):
    def without_repeats(pairs):
        if len(dict(pairs)) < len(pairs):
            raise ValueError(f"a key is repeated in {text}")
        return dict(pairs)

    return json.loads(text, object_pairs_hook=without_repeats, parse_float=Real)


def exact_multiple(validator, step, value, schema):
    """jsonschema divides doubles, and so refuses 19.99 as a multiple of 0.01."""
    if validator.is_type(value, "number") and Fraction(repr(value)) % Fraction(repr(step)):
        yield jsonschema.ValidationError(f"{value} is no multiple of {step}")


def is_valid(schema, value):
    validator = jsonschema.validators.validator_for(schema)
    validator = jsonschema.validators.extend(validator, {"multipleOf": exact_multiple})
    return validator(schema, format_checker=validator.FORMAT_CHECKER).is_valid(value)


class GrammarTest(unittest.TestCase):
    def setUp(self):
        self.probe = self.enterContext(Probe())
        self.endings = collections.Counter()
        self.replies = []
        ecma = types.SimpleNamespace(search=lambda p, text: regex.search(as_ecma(p), text))
        for module in ("_keywords", "_utils"):
            self.enterContext(mock.patch(f"jsonschema.{module}.re", ecma))

    def check_walks(self, schema, answer):
        for ending, text in answer["walks"]:
            self.endings[ending] += 1
            self.assertIn(ending, ("complete", "too long"), (schema, text))
            if ending == "complete":
                self.assertNotRegex(text, UNPRINTABLE)
                for gap in re.findall(r"\s+", re.sub(STRING, '""', text)):
                    self.assertRegex(gap, r"\A( |\n\n?[ \t]{0,32})\Z")
                self.assertTrue(is_valid(schema, parse(text)), (schema, text))
                self.replies.append(text)

    def check_replies(self):
        self.assertGreater(self.endings["complete"], 5 * self.endings["too long"])
        if shutil.which("jq"):
            subprocess.run(["jq", "empty"], input="\n".join(self.replies).encode(), check=True)


@unittest.skipUnless(SCHEMAS.is_dir(), "needs ../shared/data/schemas")
class PublicSets(GrammarTest):
    def count_passed(self, cases, mode):
        passed = 0
        for case in cases:
            texts = [spell(test["data"]) for test in case["tests"]]
            answer = self.probe.ask(schema=case["schema"], mode=mode, texts=texts)
            if "error" in answer:
                continue
            expected = [test["valid"] for test in case["tests"]]
            for text, accepted, valid in zip(texts, answer["accepted"], expected, strict=True):
                self.assertLessEqual(accepted, valid, (case["name"], text))
            passed += answer["accepted"] == expected
        return passed

    def test_real_schemas(self):
        self.assertGreaterEqual(self.count_passed(real_schemas(), "strict"), 175)
        self.assertGreaterEqual(self.count_passed(real_schemas(), "validating"), 181)

    def test_suite(self):
        self.assertGreaterEqual(self.count_passed(suite_groups(), "strict"), 250)
        self.assertGreaterEqual(self.count_passed(suite_groups(), "validating"), 262)

    def test_loose_grammars_take_every_real_schema_and_valid_instance(self):
        for case in real_schemas():
            texts = [spell(test["data"]) for test in case["tests"] if test["valid"]]
            answer = self.probe.ask(schema=case["schema"], mode="loose", texts=texts, walks=3)
            self.assertEqual(answer["accepted"], [True] * len(texts), case["name"])
            self.assertLessEqual({end for end, _ in answer["walks"]}, {"complete", "too long"})

    def walk_all(self, probe, walks):
        for case in real_schemas() + suite_groups():
            answer = probe.ask(schema=case["schema"], walks=walks * ROUNDS)
            if "error" not in answer:
                self.check_walks(case["schema"], answer)
        self.check_replies()

    def test_walks_end_in_valid_replies(self):
        self.walk_all(self.probe, 20)

    @unittest.skipUnless(VOCABULARY.exists(), "needs ../shared/data/vocab")
    def test_walks_over_a_real_vocabulary(self):
        self.walk_all(self.enterContext(Probe(VOCABULARY)), 2)


class SeededCases(GrammarTest):
    def check_schema(self, seeded, schema):
        values = [seeded.value() for _ in range(25)]
        strict = self.probe.ask(schema=schema, walks=4)
        loose = self.probe.ask(schema=schema, mode="loose", walks=2)
        values += [parse(text) for ending, text in loose["walks"] if ending == "complete"]
        valid = [is_valid(schema, value) for value in values]
        self.assertLessEqual({end for end, _ in loose["walks"]}, {"complete", "too long"}, schema)
        if "error" in strict:
            self.assertFalse("no value" in strict["error"] and any(valid), schema)
        else:
            self.check_walks(schema, strict)

        plain = [spell(value) for value in values[:25]]
        spacious = [json.dumps(value, indent="\t\r", separators=(" ,", " : ")) for value in values]
        for mode, texts in ("strict", plain), ("loose", plain), ("validating", spacious):
            answer = self.probe.ask(schema=schema, mode=mode, texts=texts)
            for text, accepted, expected in zip(
                texts, answer.get("accepted", []), valid, strict=False
            ):
                if mode != "loose":
                    self.assertLessEqual(accepted, expected, (mode, schema, text))
                if mode != "strict" and len(text) < 400 and not re.search(r"\d{16}|\de", text):
                    self.assertGreaterEqual(accepted, expected, (mode, schema, text))
        return "error" not in strict

    def test_schemas(self):
        compiled, count = 0, 2000 * ROUNDS
        for seed in range(count):
            seeded = RandomSchemas(seed)
            schema = seeded.container() if seed % 4 == 0 else seeded.schema(is_root=True)
            compiled += self.check_schema(seeded, schema)
        self.assertGreater(compiled, 0.6 * count)
        self.check_replies()

    def test_patterns(self):
        texts = [
            "".join(part) for size in range(5) for part in itertools.product("abé1", repeat=size)
        ]
        for seed in range(500 * ROUNDS):
            seeded = RandomSchemas(seed)
            pattern = seeded.pattern(4)
            if seed % 4 == 0:
                pattern = f"^(?{seeded.choice('=!')}{seeded.pattern()}){pattern}"
            compiled = re.compile(pattern, re.ASCII)
            for request, spelled, match in (
                ({"regex": pattern}, texts, compiled.fullmatch),
                ({"schema": {"pattern": pattern}}, [*map(spell, texts)], compiled.search),
            ):
                answer = self.probe.ask(**request, texts=spelled)
                accepted = answer.get("accepted", [False] * len(texts))
                self.assertEqual(accepted, [bool(match(text)) for text in texts], request)

    def test_numbers(self):
        bounds = [0, 1, -1, 0.1, 0.3, 1e-7, 2.675, 99.99, 1000, 2**53, 2**63 - 1, -(2**63), 2**64]
        for seed in range(500 * ROUNDS):
            seeded = RandomSchemas(seed)
            low, high = sorted(seeded.sample(bounds, 2))
            keywords = [
                (seeded.choice(["minimum", "exclusiveMinimum"]), low),
                (seeded.choice(["maximum", "exclusiveMaximum"]), high),
                ("multipleOf", seeded.choice([0.01, 0.1, 0.25, 3, 7, 1000, 1e-8])),
                ("not", {"type": "integer"}),
            ]
            schema = {"type": seeded.choice(["number", "integer"])}
            schema |= dict(seeded.sample(keywords, seeded.randint(1, 3)))
            answer = self.probe.ask(schema=schema, walks=10)
            if "error" not in answer:
                self.check_walks(schema, answer)
        self.check_replies()
