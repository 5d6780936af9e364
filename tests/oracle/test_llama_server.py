"""--api in front of a real llama-server on the loopback address. It must be on the PATH."""

import json
import shutil
import socket
import subprocess
import unittest
from contextlib import closing, suppress
from http.client import HTTPConnection

from harness import RealModelTest, wait_until

KEY = "sk-oracle"
QUESTION = "What is the capital of France?"
GREEDY = ("--temp", 0, "-n", 12)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@unittest.skipUnless(shutil.which("llama-server"), "llama-server is not on the PATH")
class LlamaServerTest(RealModelTest):
    def serve(self, flags):
        model = self.folder / "served.gguf"
        self.output("quantize", self.model, model, "Q8_0")
        self.port = free_port()
        flags += f" --host 127.0.0.1 --port {self.port} --api-key {KEY} -t 1"
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        server = subprocess.Popen(["llama-server", "-m", model, *flags.split()], **quiet)
        self.enterContext(server)
        self.addCleanup(server.kill)
        wait_until(lambda: server.poll() is not None or self.is_ready())
        self.api = ("--api", f"http://127.0.0.1:{self.port}/v1")
        self.env["VITRO_API_KEY"] = KEY

    def is_ready(self):
        connection = HTTPConnection("127.0.0.1", self.port)
        with suppress(ConnectionError), closing(connection):
            connection.request("GET", "/health")
            return connection.getresponse().status == 200
        return False

    def test_answers_and_refusals(self):
        self.serve("-c 512 -np 2")
        self.assertIn("Paris", self.output(*self.api, *GREEDY, "-p", QUESTION))
        self.assertIn("5, 6", self.output(*self.api, *GREEDY, "-no-cnv", "-p", "1, 2, 3, 4,"))
        self.assert_fails(self.vitro(*self.api, "-p", "word " * 600), "the prompt is too long")
        wrong = self.vitro(*self.api, "-p", QUESTION, env={"VITRO_API_KEY": "sk-wrong"})
        self.assert_fails(wrong, "did not accept the key", 401)

    def test_its_cap_on_a_reply_is_told_from_a_full_context(self):
        self.serve("-c 256 -np 1 -n 8 --temp 0")
        count = ("-no-cnv", "-p", ", ".join(map(str, range(1, 50))))
        self.assert_fails(self.vitro(*self.api, *count), "its own limit of 8 tokens; -n")
        self.assert_fails(self.vitro(*self.api, *count, "-n", 500), "filled the server's context")
        self.assertEqual(self.vitro(*self.api, *count, "-n", 9).returncode, 0)

    def test_a_prompt_that_is_too_long_costs_few_turns(self):
        self.serve("-c 256 -np 1")
        script = self.write("long.replay", f"{'word ' * 30}\n" * 7)
        results = self.output("replay", script, *self.api, "--temp", 0, "-n", 2, "-o", "json")
        last = json.loads(results)["scripts"][0]["turns"][-1]
        self.assertGreater(last["forgotten_turns"], 0)
        self.assertGreater(last["prompt_tokens"], 256 / 2)

    def last_sampling(self):
        with closing(HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request("GET", "/slots", headers={"Authorization": f"Bearer {KEY}"})
            settings = json.load(connection.getresponse())[0]["params"]
        return round(settings["temperature"], 4), settings["top_k"]

    def test_its_own_sampling_holds_unless_the_user_chooses(self):
        self.serve("-c 256 -np 1 --slots --temp 0.1 --top-k 7")
        self.output(*self.api, "-n", 2, "-p", QUESTION)
        self.assertEqual(self.last_sampling(), (0.1, 7))
        self.output(*self.api, "-n", 2, "-p", QUESTION, "--temp", 0.8, "-rea", "off")
        self.assertEqual(self.last_sampling(), (0.8, 7))

    def test_replays_at_once_with_the_servers_counts(self):
        self.serve("-c 512 -np 2")
        lines = f"{QUESTION}\n/expect Paris\nAnd of Italy?\n/expect Rome\n"
        scripts = [self.write(f"{name}.replay", lines) for name in "ab"]
        results = self.output("replay", *scripts, *self.api, *GREEDY, "--parallel", 2, "-o", "json")
        turns = [script["turns"] for script in json.loads(results)["scripts"]]
        self.assertEqual(len(turns), 2)
        for first, second in turns:
            self.assertGreater(second["prompt_tokens"], first["prompt_tokens"])
            self.assertGreater(second["reused_tokens"], 0)
