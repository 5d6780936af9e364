"""Memory or a thread is refused, at one request after another. The job then gives the right output
with status 0, or status 1 and a message with the cause: never a crash, a leak or a wrong answer.

SCARCITY_TRIALS is how many requests of each job are tried, spread evenly.
"""

import os
import re
import shutil
import subprocess
from pathlib import Path

from harness import PATIENCE_SECONDS, ROOT, TINY_MODEL, VitroTest

SCARCE_VITRO = Path(TINY_MODEL).with_name("scarce_vitro")
TRIALS = int(os.environ.get("SCARCITY_TRIALS", 12))
SAYING = "Hello there."

# A whole line: "vitro" or a script's line, what was being done, and one of the exact causes.
CAUSES = (
    "out of memory",
    "out of memory, so part of the reply was not kept",
    "out of memory, so some text was not shown",
    "Cannot allocate memory",
    "cannot start a thread: Resource temporarily unavailable; try fewer with -t",
)
REFUSAL = re.compile(rf"(?m)^(vitro|.+\.replay:\d+): (.+: )?({'|'.join(map(re.escape, CAUSES))})$")


def without_timings(result):
    return re.sub(r"[\d.]+ (s|tok/s)\b", "", result.stdout)


class AllocationFailure(VitroTest):
    def setUp(self):
        super().setUp()
        self.flags = "-m", self.tiny_model("--say", SAYING), "-t", "2"

    def run_refusing(self, request, arguments, piped):
        shutil.rmtree(self.folder / ".local", ignore_errors=True)
        env = self.env | {"FAIL_AT": str(request), "REQUESTS": "requests"}
        options = {"cwd": self.folder, "env": env, "timeout": PATIENCE_SECONDS, "text": True}
        command = [SCARCE_VITRO, *arguments]
        return subprocess.run(command, input=piped, capture_output=True, check=False, **options)

    def assert_survives(self, *arguments, piped="", outcome=lambda result: result.stdout):
        expected = self.run_refusing(0, arguments, piped)
        self.assertEqual(expected.returncode, 0, expected.stderr)
        wanted = outcome(expected)
        requests, refused = int((self.folder / "requests").read_text()), 0
        for request in range(1, requests + 1, max(requests // TRIALS, 1)):
            result = self.run_refusing(request, arguments, piped)
            with self.subTest(request=request):
                self.assertIn(result.returncode, (0, 1), result.stderr)
                self.assertNotRegex(result.stderr, "Sanitizer|runtime error")
                if result.returncode == 0:
                    self.assertEqual(outcome(result), wanted, result.stderr)
                else:
                    self.assertRegex(result.stderr, r"(?m)^vitro: .+\n\Z")
                    self.assertRegex(f"{result.stdout}\n{result.stderr}", REFUSAL)
                    refused += 1
        self.assertGreater(refused, 0)

    def test_an_answer(self):
        self.assert_survives(*self.flags, "-p", "hi")

    def test_a_chat(self):
        self.assert_survives(*self.flags, "--plain", piped="a\n/retry\n/system S\nb\n")

    def test_a_replay(self):
        script = self.write("a.replay", "hi\n/expect Hello\n")
        self.assert_survives("replay", script, *self.flags, outcome=without_timings)

    def test_a_report(self):
        self.assert_survives("report", ROOT / "tests/app/profile/samples/profile-detailed.json")

    def test_a_conversion(self):
        source, converted = self.tiny_model("--checkpoint", name="source"), self.folder / "out.gguf"
        self.assert_survives(
            "quantize", source, converted, "Q8_0", outcome=lambda _: converted.read_bytes()
        )
