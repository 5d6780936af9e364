"""The system prompt and the parameters that come with a model in ollama's store."""

import hashlib
import json

from chats import ChatTest


class Parameters(ChatTest):
    def install(self, name, system=None, say="one two END three", **parameters):
        contents = {"model": self.tiny_model("--say", say).read_bytes()}
        contents["params"] = json.dumps(parameters).encode()
        contents |= {"system": system.encode()} if system else {}
        layers = []
        for kind, content in contents.items():
            digest = hashlib.sha256(content).hexdigest()
            self.write(f".ollama/models/blobs/sha256-{digest}", content)
            media_type = f"application/vnd.ollama.image.{kind}"
            layers.append({"mediaType": media_type, "digest": f"sha256:{digest}"})
        manifest = f".ollama/models/manifests/registry.ollama.ai/library/{name}/latest"
        self.write(manifest, json.dumps({"layers": layers}))

    def shown(self, lines, *flags):
        return self.output("-m", "pirate", "--plain", *flags, piped=lines).splitlines()

    def test_they_apply_and_yield_to_the_user(self):
        self.install("pirate", "Arr.", temperature=0.25, top_k=7, seed=3, num_ctx=300, num_gpu=1)
        own = {"System prompt: Arr.", "temp 0.25", "top-k 7", "seed 3"}
        self.assertLessEqual(own, set(self.shown("/show\n")))
        self.assertIn("Context: 0 of 300 tokens", self.shown("/context\n"))
        self.write(".config/vitro/config", "top-k = 9\n")
        chosen = {"No system prompt is set.", "temp 0.5", "top-k 9", "seed 3"}
        self.assertLessEqual(chosen, set(self.shown("/show\n", "--temp", 0.5, "-sys", "")))

    def test_default_restores_them(self):
        self.install("pirate", temperature=0.25)
        shown = self.shown("/set temp default\n/set temp 1\n/set temp default\n", "--temp", 0.5)
        self.assertEqual(shown, ["temp 0.25", "temp 1", "temp 0.25"])

    def test_they_go_with_their_model(self):
        self.install("pirate", "Arr.", temperature=0.25, num_predict=5)
        self.install("clerk", "Sir.", top_k=2)
        clerks = {"System prompt: Sir.", "temp 0.8", "top-k 2", "n-predict -1"}
        self.assertLessEqual(clerks, set(self.shown("/model clerk\n/show\n")))
        self.assertEqual(
            self.shown("/system Mine.\n/model clerk\n/system\n")[-1], "System prompt: Mine."
        )

    def test_a_single_answer_gets_the_system_prompt(self):
        self.install("pirate", "Arr.")
        self.write("show.jinja", "{{ raise_exception(messages[0].content) }}")
        result = self.vitro("-m", "pirate", "-p", "hi", "--chat-template-file", "show.jinja")
        self.assert_fails(result, "Arr.")

    def test_a_reply_ends_before_a_stop_string(self):
        for stops, reply in {
            (" END",): "one two",
            ("two ENDS", "wo E"): "one t",
            ("three!", "one tw0"): "one two END three",
        }.items():
            self.install("pirate", temperature=0, stop=stops)
            self.assertEqual(self.output("-m", "pirate", "-p", "hi"), reply + "\n")
            self.assertEqual(self.shown("hi\n")[0], reply)

    def test_the_penalties_apply(self):
        self.install("pirate", presence_penalty=1.5, frequency_penalty=0.5, repeat_last_n=-1)
        own = {"presence-penalty 1.5", "frequency-penalty 0.5", "repeat-last-n -1"}
        self.assertLessEqual(own, set(self.shown("/set\n")))

    def test_stop_strings_yield_to_the_users_and_stay_with_their_model(self):
        self.install("pirate", temperature=0, stop=[" two"])
        self.install("clerk", temperature=0, stop=[" three"])
        self.assertEqual(self.output("-m", "pirate", "-p", "hi", "-r", " END"), "one two\n")
        self.assertEqual(self.shown("hi\n"), ["one"])
        resumed = self.output("--continue", "-m", "clerk", "--plain", piped="/set stop\n")
        self.assertEqual(resumed.splitlines()[-1], 'stop " three"')

    def test_the_models_own_limit_is_no_whole_answer(self):
        self.install("pirate", temperature=0, num_predict=2)
        self.assert_fails(self.vitro("-m", "pirate", "-p", "hi"), "cut short", "num_predict")

    def test_what_cannot_be_applied_is_named(self):
        self.install("pirate", typical_p=0.5, presence_penalty=1.5, temperature=0)
        result = self.vitro("-m", "pirate", "-p", "hi")
        self.assertEqual(result.stderr, "vitro: the model's typical_p cannot be applied\n")
        self.install("pirate", top_p=7)
        self.assert_fails(self.vitro("-m", "pirate", "-p", "hi"), "pirate", "top_p")
