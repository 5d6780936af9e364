"""Under a launcher: the scripts, the files and the cores of each rank."""

import json
import os
import shutil
import subprocess
import unittest

from harness import PATIENCE_SECONDS, VITRO, VitroTest


def rank_of(rank, size):
    numbers = {"RANK": rank, "SIZE": size, "LOCAL_RANK": rank, "LOCAL_SIZE": size}
    return {f"OMPI_COMM_WORLD_{name}": str(number) for name, number in numbers.items()}


class Ranks(VitroTest):
    def setUp(self):
        super().setUp()
        self.model = self.tiny_model("--say", "on ", "--loop", "--context", 1 << 18)
        self.scripts = [self.write(f"{number}.replay", "hi\n").name for number in range(3)]

    def read(self, name):
        return json.loads((self.folder / name).read_text())

    def test_ranks_share_out_the_scripts_and_write_their_own_files(self):
        flags = "-m", self.model, "-n", 2, "-o", "json", "--junit", "j.xml", "--profile", "p.json"
        for rank, size, share in (0, 2, self.scripts[::2]), (1, 2, ["1.replay"]), (3, 4, []):
            shown = self.output("replay", *self.scripts, *flags, env=rank_of(rank, size))
            results = self.read(f"vitro-replay.{rank}.json")
            self.assertEqual(json.loads(shown), results)
            self.assertEqual([script["path"] for script in results["scripts"]], share)
            self.assertTrue((self.folder / f"j.{rank}.xml").exists())
            self.assertEqual((self.folder / f"p.{rank}.json").exists(), bool(share))

    def test_ranks_share_out_the_cases_and_each_plays_every_script(self):
        scripts = [self.write(name, "{{q}}\n").name for name in ("a.replay", "b.replay")]
        self.write("c.csv", "q\nx\ny\nz\n")
        flags = "-m", self.model, "-n", 1, "--cases", "c.csv", "-o", "json", "--csv", "r.csv"
        for rank, size, share in (0, 2, [1, 3]), (1, 2, [2]), (3, 4, []):
            shown = self.output("replay", *scripts, *flags, env=rank_of(rank, size))
            runs = [(run["path"], run["case"]) for run in json.loads(shown)["scripts"]]
            self.assertEqual(runs, [(script, case) for script in scripts for case in share])
            rows = (self.folder / f"r.{rank}.csv").read_text().splitlines()
            self.assertEqual(len(rows), 1 + len(runs))

    def test_a_rank_without_a_size_is_refused(self):
        result = self.vitro("replay", *self.scripts, env={"PMI_RANK": "1"})
        self.assert_fails(result, "how many ranks", status=2)

    @unittest.skipIf(len(os.sched_getaffinity(0)) < 2, "needs two CPUs")
    def test_ranks_on_one_host_keep_to_different_cores(self):
        alone = self.vitro("-m", self.model, "-p", "hi", "-n", 1, "--profile", "p.json")
        if self.read("p.json")["run"]["threads"] < 2:
            self.skipTest("needs two cores")
        self.assertEqual(alone.returncode, 0)
        masks = []
        for rank in range(2):
            process = self.start("-m", self.model, "-p", "hi", env=rank_of(rank, 2))
            process.stdout.read(1)
            tasks = map(int, os.listdir(f"/proc/{process.pid}/task"))
            masks.append(os.sched_getaffinity(process.pid) | os.sched_getaffinity(max(tasks)))
            process.kill()
        self.assertFalse(masks[0] & masks[1])
        self.assertEqual(masks[0] | masks[1], os.sched_getaffinity(0))

    @unittest.skipUnless(shutil.which("ompi_info"), "Open MPI is not installed")
    def test_the_published_line_runs_under_open_mpi(self):
        launcher = "mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "6"
        line = "-m", self.model, "-no-cnv", "-t", "32", "-n", "4", "-p", "what is a LLM?"
        command = [*launcher, VITRO, *line, "--seed", "0", "--profile", "p.json"]
        options = {"cwd": self.folder, "env": self.env, "timeout": PATIENCE_SECONDS}
        result = subprocess.run(command, capture_output=True, text=True, **options)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertIn("6 ranks", self.output("report", *(f"p.{rank}.json" for rank in range(6))))
