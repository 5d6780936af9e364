"""vitro template against jinja2, as transformers sets it up."""

import functools
import itertools
import json
import random
import unittest

from harness import ROOT, VitroTest
from template_cases import CASES, MESSAGES

try:
    from jinja2 import TemplateError
    from transformers.utils.chat_template_utils import _compile_jinja_template
except ImportError as missing:
    raise unittest.SkipTest(f"needs the package {missing.name}") from None

PUBLISHED = sorted((ROOT.parent / "shared/data/templates").glob("*.jinja"))

CONTENTS = [
    "Hello",
    "",
    " \n padded\u3000\n",
    "<think>\nwhy\n</think>\n\nbecause",
    "<|channel>thought<channel|>answer /no_think",
    "<tool_response>x</tool_response>",
    "\"quotes\" 'and' \\ {{ braces }} <|im_end|>\r\n\té世😀",
]
ROLES = ["", "u", "s", "a", "su", "ua", "uu", "us", "sua", "uau", "suau", "uaau", "suauau", "uatu"]
ROLE_NAMES = {"s": "system", "u": "user", "a": "assistant", "t": "tool"}

FUNCTION = {"name": "f", "arguments": {"city": "Lyon", "days": [1, 2.5], "all": {"on": True}}}
CALL = {"id": "a1b2c3d4e", "type": "function", "function": FUNCTION}
RESULT = {"tool_call_id": CALL["id"], "name": "f"}
REASONED = [
    {"role": "user", "content": "Hello"},
    {"role": "assistant", "content": "Hi.", "reasoning_content": "A greeting.\n"},
    {"role": "user", "content": "Is it cold?"},
    {"role": "assistant", "content": "", "reasoning_content": "Look.", "tool_calls": [CALL]},
    {"role": "tool", "content": "9 °C"} | RESULT,
    {"role": "assistant", "content": "Yes.", "reasoning_content": "It is."},
    {"role": "user", "content": "Thanks"},
]
CLOSINGS = {
    "<think>": "\n</think>\n\n",
    "<|channel>thought": "\n<channel|>",
    "<|start|>assistant": "<|channel|>analysis<|message|><|end|>"
    "<|start|>assistant<|channel|>final<|message|>",
}

THINKING = {
    "auto": {},
    "on": {"enable_thinking": True, "thinking": True},
    "off": {"enable_thinking": False, "thinking": False},
}


def reference(source, messages, thinking="auto"):
    return _compile_jinja_template(source).render(
        messages=messages,
        add_generation_prompt=True,
        tools=None,
        documents=None,
        bos_token="<s>",
        eos_token="</s>",
        **THINKING[thinking],
    )


def fold_system(messages):
    """Each system message's text goes before the next user's. A last one becomes the user's."""
    folded, waiting = [], ""
    for index, message in enumerate(messages, 1):
        if message["role"] == "system" and index < len(messages):
            waiting += message["content"] + "\n\n" if message["content"] else ""
        elif message["role"] in ("system", "user"):
            folded.append({"role": "user", "content": waiting + message["content"]})
            waiting = ""
        else:
            folded.append(message)
    return folded


def flatten_calls(messages):
    """Calls become the assistant's text. A result becomes the user's, and takes in what follows."""
    flat, after_result = [], False
    for message in map(dict, messages):
        role = message["role"]
        for call in message.pop("tool_calls", []):
            name, arguments = call["function"]["name"], json.dumps(call["function"]["arguments"])
            message["content"] += f"(Called the tool {name} with {arguments})"
        if role == "tool":
            text = f"Result of the tool {message['name']}:\n{message['content']}"
            message |= {"role": "user", "content": text}
        if after_result and message["role"] == "user":
            flat[-1]["content"] += "\n\n" + message["content"]
        else:
            flat.append(message)
        after_result = role == "tool"
    return flat


def keeps_all(source, messages, thinking, arrange):
    """Whether jinja2 prints every call, and every message that is not empty; None if the template
    refuses."""
    marked = [m | {"content": m["content"] and f"text{i}x"} for i, m in enumerate(messages)]
    try:
        prompt = reference(source, arrange(marked), thinking)
    except TemplateError:
        return None
    shows_call = FUNCTION["arguments"]["city"] in prompt
    return all(m["content"] in prompt and (shows_call or "tool_calls" not in m) for m in marked)


def close_reasoning(prompt, thinking):
    for opening, closing in CLOSINGS.items():
        if thinking == "off" and prompt.rstrip().endswith(opening):
            return prompt + closing
    return prompt


def in_own_form(source, messages):
    """With the reasoning where the template's publisher puts it."""

    def convert(message):
        reasoning = message.get("reasoning_content")
        if not reasoning or "reasoning_content" in source:
            return message
        if "block['thinking']" in source:
            parts = {"thinking": reasoning, "text": message["content"]}
            return message | {"content": [{"type": t, t: text} for t, text in parts.items()]}
        return message | {"thinking": reasoning}

    return [convert(message) for message in messages]


def with_calls_kept(source, messages, thinking):
    """Granite 3.3 takes tools but leaves calls to the text. Other templates that would lose a call
    get it in words."""

    def in_content(message):
        text = f"<think>\n{message['reasoning_content']}\n</think>\n<|tool_call|>"
        return {"role": "assistant", "content": text + json.dumps([FUNCTION])}

    if "available_tools" in source and "tool_calls" not in source:
        return [in_content(m) if "tool_calls" in m else m for m in messages]
    own_form = functools.partial(in_own_form, source)
    return messages if keeps_all(source, messages, thinking, own_form) else flatten_calls(messages)


def with_typed_replies(source, messages):
    """Ministral refuses an empty reply unless it is a typed part."""

    def convert(message):
        if message["role"] != "assistant" or not isinstance(message["content"], str):
            return message
        return message | {"content": [{"type": "text", "text": message["content"]}]}

    return [convert(m) for m in messages] if "block['thinking']" in source else messages


def expected_prompt(source, messages, thinking):
    """jinja2's prompt for the conversation as the manual says that vitro adapts it, and whether
    it is complete."""
    arrange = list
    if not keeps_all(source, messages, thinking, list):
        usual = [{"role": role, "content": "a"} for role in ("system", "user")]
        has_system = any(message["role"] == "system" for message in messages)
        if has_system and (
            keeps_all(source, messages, thinking, fold_system)
            or not keeps_all(source, usual, thinking, list)
        ):
            arrange = fold_system
        elif keeps_all(source, messages, thinking, flatten_calls):
            arrange = flatten_calls
    arranged = with_typed_replies(source, arrange(messages))
    prompt = close_reasoning(reference(source, arranged, thinking), thinking)
    return prompt, keeps_all(source, messages, thinking, arrange) is not False


class JinjaTest(VitroTest):
    def assert_agrees(self, source, messages, thinking="auto"):
        """Both print the same, or both refuse."""
        template = self.write("t.jinja", source)
        flags = [
            "--chat-template-file",
            template,
            "--bos",
            "<s>",
            "--eos",
            "</s>",
            "-rea",
            thinking,
        ]
        result = self.vitro("template", *flags, "-", piped=json.dumps(messages))
        try:
            expected, complete = expected_prompt(source, messages, thinking)
        except TemplateError:
            self.assert_fails(result, "line")
        else:
            self.assertEqual(result.stdout, expected, repr(source[:200]))
            self.assertRegex(result.stderr, r"\A\Z" if complete else "leaves message")

    def test_the_end_to_end_cases_expect_what_jinja2_prints(self):
        for source, printed in CASES:
            with self.subTest(source):
                self.assertEqual(reference(source, MESSAGES), printed)

    @unittest.skipUnless(PUBLISHED, "needs ../shared/data/templates")
    def test_published_templates(self):
        for path, roles, first in itertools.product(PUBLISHED, ROLES, range(len(CONTENTS))):
            messages = [
                {"role": ROLE_NAMES[role], "content": CONTENTS[index % len(CONTENTS)]}
                | (RESULT if role == "t" else {})
                for index, role in enumerate(roles, first)
            ]
            with self.subTest(path.name, roles=roles, first=first):
                for thinking in THINKING if roles in ("u", "su", "uau", "suau") else ["auto"]:
                    self.assert_agrees(path.read_text(), messages, thinking)

    @unittest.skipUnless(PUBLISHED, "needs ../shared/data/templates")
    def test_published_templates_with_reasoning_and_calls(self):
        for path, count, thinking in itertools.product(PUBLISHED, range(2, 8), THINKING):
            source, messages = path.read_text(), REASONED[:count]
            with self.subTest(path.name, count=count, thinking=thinking):
                flags = ["--chat-template-file", path, "--bos", "<s>", "--eos", "</s>"]
                result = self.vitro(
                    "template", *flags, "-rea", thinking, "-", piped=json.dumps(messages)
                )
                kept = with_calls_kept(source, messages, thinking)
                try:
                    expected = reference(source, in_own_form(source, kept), thinking)
                except TemplateError:
                    self.assert_fails(result, "line")
                else:
                    self.assertEqual(result.stdout, close_reasoning(expected, thinking))

    def test_white_space_around_tags(self):
        choose = random.Random(0).choice
        texts = ["", " ", "\t ", "\n", " \n ", "\n\n", "a", "a ", "\na\n ", "\u00a0", "\r\n", "{ "]
        marks = ["", "", "-", "+"]

        def tag():
            before, after = choose(marks), choose(marks)
            output = "{{" + before + " 1 " + after.strip("+") + "}}"
            return choose(
                [output, f"{{%{before} set x = 1 {after}%}}", f"{{#{before} c {after}#}}"]
            )

        for _ in range(300):
            pieces = "".join(choose(texts) + tag() for _ in range(6))
            self.assert_agrees(pieces + "{{ 2 }}" + choose(texts), [])

    def test_slices(self):
        bounds = ["", -9, -3, -1, 0, 2, 5, 9]
        for subject in ["'aé世😀z'", "[1, 2, 3, 4, 5]", "(range(5) | list)", "''", "[]"]:
            slices = itertools.product(bounds, bounds, ["", 2, -1, -3])
            lines = [f"{{{{ {subject}[{start}:{stop}:{step}] }}}}" for start, stop, step in slices]
            self.assert_agrees("\n".join(lines), [])
