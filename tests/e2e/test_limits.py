"""Input that is past a limit is refused at once: under caps on memory and CPU time."""

import json
import os
import resource
import struct
import subprocess

from harness import UNSANITIZED_VITRO, VitroTest
from model_bytes import gguf, key, split_gguf, tensor, text

MOST_BYTES, MOST_SECONDS = 1500 * 10**6, 20


def set_caps():
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (MOST_SECONDS, MOST_SECONDS))


class Limits(VitroTest):
    def assert_refused(self, arguments, *causes, status=1):
        """A sanitizer reserves terabytes, so this takes the build that users get."""
        command = [UNSANITIZED_VITRO, *map(str, arguments)]
        options = {"cwd": self.folder, "env": self.env, "stdin": subprocess.DEVNULL, "text": True}
        result = subprocess.run(
            command, capture_output=True, check=False, preexec_fn=set_caps, **options
        )
        self.assert_fails(result, *causes, status=status)

    def test_a_file_of_a_terabyte(self):
        for name, arguments, limit in (
            ("a.txt", ("-f", "a.txt"), "250 MB"),
            ("a.json", ("chats", "import", "a.json"), "250 MB"),
            ("a.replay", ("replay", "a.replay"), "16 MB"),
            ("b.recording", ("replay", self.write("b.replay", "hi")), "250 MB"),
            ("p.json", ("report", "p.json"), "8.0 MB"),
            ("folder/config.json", ("inspect", "folder"), "250 MB"),
            (".config/vitro/config", ("--plain",), "1.0 MB"),
        ):
            os.truncate(self.write(name, ""), 1 << 40)
            self.assert_refused(arguments, name, limit)

    def test_a_file_without_end(self):
        self.assert_refused(("replay", "/dev/zero"), "16 MB")
        self.assert_refused(("-f", "/dev/zero"), "250 MB")

    def test_json_nested_without_end(self):
        path = self.write("deep.json", "[" * 10**6)
        for command in ("report",), ("chats", "import"):
            self.assert_refused((*command, path), "depth")

    def test_the_counts_in_a_gguf_file(self):
        for content, cause in (
            (b"GGUF" + struct.pack("<IQQ", 3, 1 << 60, 0), "tensors"),
            (b"GGUF" + struct.pack("<IQQ", 3, 0, 1 << 60), "keys"),
            (gguf([key("k" * 256, 1)]), "impossible name"),
            (gguf([text("k") + struct.pack("<IIQ", 9, 8, 1 << 60)]), "ends"),
            (gguf(tensors=[tensor("t", [1] * 5)]), "5 dimensions"),
        ):
            self.assert_refused(("inspect", self.write("m.gguf", content)), cause)

    def test_the_sizes_of_a_model(self):
        keys, tensors, data = split_gguf(self.tiny_model().read_bytes())
        for name in "block_count", "embedding_length", "attention.head_count", "context_length":
            changed = keys | {f"llama.{name}": struct.pack("<II", 4, 2**32 - 1)}
            content = gguf([text(k) + value for k, value in changed.items()], tensors, data)
            self.assert_refused(("-m", self.write("m.gguf", content), "-p", "hi"), name)

    def test_the_header_of_a_checkpoint(self):
        folder = self.tiny_model("--checkpoint", name="folder")
        os.truncate(self.write("folder/model.safetensors", struct.pack("<Q", 10**8 + 1)), 2 * 10**8)
        self.assert_refused(("inspect", folder), "header")

    def test_a_template_without_end(self):
        messages = self.write("m.json", json.dumps([{"role": "user", "content": "hi"}]))
        for source, cause in (
            (
                "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}",
                "steps",
            ),
            ("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "deep"),
            ("{{ 'a' * 9999 * 9000000000000 }}", "memory"),
        ):
            flag = "--chat-template-file", self.write("t.jinja", source)
            self.assert_refused(("template", *flag, messages), cause)

    def test_flags(self):
        self.assert_refused(("-t", 1025), "1024", status=2)
        self.assert_refused(("replay", "tour", "--parallel", 65), "64", status=2)
