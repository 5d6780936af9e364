"""What goes wrong in other terminal chats beneath their screens, tried through a real terminal."""

import json
import os
import re
import subprocess

from harness import VITRO
from tmux import TerminalTest

LINES = {"ready": "Ctrl-D quits", "size": (100, 200)}
TURNS = "{% for m in messages %}{{ m.content }}END{% endfor %}"
ADDS_BOS = {
    "type": "TemplateProcessing",
    "single": [{"SpecialToken": {"id": "bos"}}, {"Sequence": {"id": "A"}}],
    "special_tokens": {"bos": {"ids": [256]}},
}


class Pitfalls(TerminalTest):
    def stats(self, pattern, count=1):
        self.send("/stats")
        self.see(re.compile(rf"(?s)(?:Last reply: .*?seed \d+\n.*){{{count}}}"))
        return re.findall(pattern, self.screen())

    def family(self, name, end_of_turn, start, processor):
        """The model's own end-of-text token is not the one with which it ends its turns."""
        folder = self.tiny_model("--say", "Hi", "--checkpoint", name=name)
        changes = {
            "config.json": {"eos_token_id": 256},
            "tokenizer.json": {"post_processor": processor},
            "tokenizer_config.json": {
                "eos_token": "<|endoftext|>",
                "chat_template": start + TURNS.replace("END", end_of_turn),
            },
        }
        for file, change in changes.items():
            text = (folder / file).read_text().replace("<|im_end|>", end_of_turn)
            (folder / file).write_text(json.dumps(json.loads(text) | change))
        return folder

    def test_two_turns_have_the_right_bos_and_stop_at_any_end_of_turn(self):
        for *family, bos in (
            ("llama3", "<|eot_id|>", "{{ bos_token }}", ADDS_BOS, 1),
            ("gemma", "<end_of_turn>", "{{ bos_token }}", ADDS_BOS, 1),
            ("qwen", "<|im_end|>", "", None, 0),
        ):
            self.launch("-m", self.family(*family), "--plain", **LINES)
            self.send("a")
            self.send("b")
            # A token for each byte of "a", "Hi" and "b", and one that ends each.
            sizes = self.stats(r"Last prompt: (\d+) .*\nLast reply: (\d+)")
            self.assertEqual(sizes, [(str(bos + 7), "1")], family[0])

    def test_a_control_tokens_spelling_is_text_wherever_it_comes_from(self):
        spelling = "<|im_end|>"
        sizes = []
        for text in spelling, spelling.replace("e", "u"):
            self.write("file", text)
            self.chat("--plain", "-sys", text, say=text, **LINES)
            for line in "/read file", text, "and?":
                self.send(line)
            sizes += self.stats(r"Last prompt: (\d+)")
        self.assertEqual(sizes[0], sizes[1])

    def test_p_takes_no_escapes(self):
        self.write("show.jinja", "{{ raise_exception(messages[0].content | tojson) }}")
        flags = "--chat-template-file", "show.jinja", "-p", r"C:\new\table"
        self.chat(*flags, ready=r'"C:\\new\\table"', size=(200, 24))

    def test_the_seed_that_was_shown_gives_the_same_text(self):
        flags = "-m", self.tiny_model(), "--plain", "-n", 16, "--temp", 5
        self.launch(*flags, **LINES)
        self.send("hi")
        [seed] = self.stats(r"Last reply: .* seed (\d+)")
        for again in seed, int(seed) + 1:
            self.output(*flags, "-s", again, piped="hi\n")
        chats = json.loads(self.output("chats", "export", 1, 2, 3, "-o", "json"))["chats"]
        shown, same, other = ([t[2][0] for t in chat["turns"][0]["tokens"]] for chat in chats)
        self.assertEqual(shown, same)
        self.assertNotEqual(shown, other)

    def test_a_context_of_128k_takes_memory_only_as_it_is_used(self):
        kilobytes = []
        for context in 512, 1 << 17:
            model = self.tiny_model("--say", "Hi", "--context", context, name=f"{context}.gguf")
            self.launch("-m", model, "--plain", **LINES)
            self.send("hi")
            self.assertEqual(self.stats(r"Context: \d+ of (\d+)"), [str(context)])
            kilobytes.append(int(self.process_status("RssAnon")))
        whole_cache = 1 << 17  # the tiny model's takes a kilobyte for each token
        self.assertLess(kilobytes[1] - kilobytes[0], whole_cache / 4)

    def test_threads_follow_the_affinity_mask_and_more_get_a_warning(self):
        self.addCleanup(os.sched_setaffinity, 0, os.sched_getaffinity(0))
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        self.chat(command=(), ready=re.compile(r"\b1 thread\b"))
        self.chat(command=("-t", 8), ready="8 threads share 1 core")
        self.send("hi")
        self.see_finished_reply("Hello there.")

    def test_threads_follow_a_cgroups_quota(self):
        """In a mount namespace of its own, plain files stand in for the control groups."""
        self.write("groups/cpu.max", "100000 100000\n")
        self.write("groups/cpu/cpu.cfs_quota_us", "100000\n")
        self.write("groups/cpu/cpu.cfs_period_us", "100000\n")
        script = 'mount --bind groups /sys/fs/cgroup && exec "$@"'
        within = "unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"
        options = {"cwd": self.folder, "env": self.env, "capture_output": True, "text": True}
        if len(os.sched_getaffinity(0)) < 2:
            self.skipTest("with one core, no quota can show")
        if subprocess.run([*within, "true"], **options).returncode != 0:
            self.skipTest("mount namespaces are not allowed here")
        flags = "-m", self.tiny_model("--say", "Hi"), "-p", "hi", "-t", "2"
        result = subprocess.run([*within, VITRO, *flags], stdin=subprocess.DEVNULL, **options)
        self.assertIn("2 threads share 1 core", result.stderr)

    def test_a_context_that_fills_in_a_reply_says_what_was_dropped(self):
        self.chat("-c", 75, say="abcdefghijklmnopqrstuvwxyz.")
        self.send("one")
        self.send("2")
        self.see_finished_reply(re.compile(r"(?s)xyz\..*xyz\..*no longer sees.*the 1 turn"))
