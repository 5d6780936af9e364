"""What every test of the real program needs: a home of its own, tiny models, and assertions."""

import os
import pty
import re
import resource
import select
import subprocess
import tempfile
import termios
import time
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
VITRO = os.environ.get("VITRO", str(ROOT / "build/vitro"))
UNSANITIZED_VITRO = os.environ.get("UNSANITIZED_VITRO", VITRO)
TINY_MODEL = os.environ.get("TINY_MODEL", str(ROOT / "build/tests/support/tools/tiny_model"))
UNSANITIZED_TINY_MODEL = os.environ.get("UNSANITIZED_TINY_MODEL", TINY_MODEL)
PATIENCE_SECONDS = 120  # only ever reached by a test that fails


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("what the test waited for never happened")
        time.sleep(0.01)


def read_until(terminal, pattern):
    """What a terminal has shown by the time that it matches the pattern, which is bytes."""
    shown = b""
    while not re.search(pattern, shown):
        if not select.select([terminal], [], [], PATIENCE_SECONDS)[0]:
            raise TimeoutError(f"{pattern} never appeared in {shown}")
        shown += terminal.read(4096)
    return shown


def limit_file_size(size):
    """A `preexec_fn` under which writes fail as on a full disk, with no need to mount one."""
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


class VitroTest(unittest.TestCase):
    """Each test runs in an empty `self.folder`; `self.env` keeps vitro inside it and offline."""

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="vitro-test-")))
        kept = ("PATH", "TMPDIR", "ASAN_OPTIONS", "UBSAN_OPTIONS", "OPENBLAS_CORETYPE")
        self.env = {name: os.environ[name] for name in kept if name in os.environ}
        self.env |= {"HOME": str(self.folder), "LANG": "C.UTF-8", "HF_HUB_OFFLINE": "1"}

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def tiny_model(self, *flags, name="tiny.gguf"):
        path = self.folder / name
        subprocess.run([UNSANITIZED_TINY_MODEL, path, *map(str, flags)], check=True)
        return path

    def start(self, *arguments, env=None, **options):
        """Starts vitro with byte pipes for its output. The test's end kills it."""
        pipe = subprocess.PIPE
        options = {"stdin": subprocess.DEVNULL, "stdout": pipe, "stderr": pipe} | options
        command = [VITRO, *(a if isinstance(a, bytes) else str(a) for a in arguments)]
        process = subprocess.Popen(command, cwd=self.folder, env=self.env | (env or {}), **options)
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def finish(self, process, piped=None):
        """Waits for a started vitro. Its output comes back as text, with line ends untouched."""
        streams = process.communicate(piped, timeout=PATIENCE_SECONDS)
        stdout, stderr = ((stream or b"").decode() for stream in streams)
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def vitro(self, *arguments, piped=None, **options):
        """Runs vitro to its end, with `piped` (text or bytes) on its standard input."""
        if piped is not None:
            options["stdin"] = subprocess.PIPE
        piped = piped.encode() if isinstance(piped, str) else piped
        return self.finish(self.start(*arguments, **options), piped)

    def on_terminal(self, *arguments, columns=80):
        """Starts vitro with a terminal as its standard error. Returns it and the other end."""
        ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (24, columns))
        process = self.start(*arguments, stderr=theirs)
        os.close(theirs)
        return process, self.enterContext(os.fdopen(ours, "rb", buffering=0))

    def output(self, *arguments, **options):
        """The standard output of a run that has to succeed."""
        result = self.vitro(*arguments, **options)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def assert_fails(self, result, *causes, status=1):
        """One line on standard error names each of the causes."""
        self.assertEqual(result.returncode, status, result.stderr)
        self.assertRegex(result.stderr, r"\Avitro: [^\x00-\x1f]+\n\Z")
        for cause in causes:
            self.assertIn(str(cause), result.stderr)


class RealModelTest(VitroTest):
    """For tests with real weights. `self.model` names them, and the user's caches hold them."""

    model = os.environ.get("MODEL", "HuggingFaceTB/SmolLM2-135M-Instruct")

    def setUp(self):
        super().setUp()
        places = ("HOME", "XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE")
        self.env |= {name: os.environ[name] for name in places if name in os.environ}
