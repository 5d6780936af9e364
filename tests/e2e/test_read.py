"""The files that the patterns of /read stand for."""

from chats import ChatTest

FILES = "a.py", "src/a.py", "src/a.c", "src/x/b.py", "src/x/y/c.py", "src/.git/d.py", "src/x.py/e"


class Patterns(ChatTest):
    def setUp(self):
        super().setUp()
        for name in FILES:
            self.write(f"p[1]/{name}", "")
        (self.folder / "p[1]/src/x/loop").symlink_to("..")
        self.folder /= "p[1]"

    def test_two_stars_mean_every_depth(self):
        python = "src/a.py, src/x/b.py, src/x/y/c.py"
        for pattern, files in {
            "src/**/*.py": python,
            "src/**.py": python,
            "src/**/**/*.py": python,
            "**/a.py": "a.py, src/a.py",
            "**/x/**/*.py": "src/x/b.py, src/x/y/c.py",
            "src/x/**": "src/x/b.py, src/x/y/c.py",
            "src/*": "src/a.c, src/a.py",
            "src/.*/*": "src/.git/d.py",
        }.items():
            self.assertIn(f"message: {files} (", self.chat(f"/read {pattern}\n").stdout)

    def test_a_scripts_folder_is_not_a_pattern(self):
        script = self.write("a.replay", "/read src/*.c\nhi\n")
        self.assertIn("src/a.c", self.output("replay", script, "-m", self.model, "-n", 1))

    def test_no_match_is_an_error(self):
        self.assertIn("**/*.rs: no file matches", self.chat("/read **/*.rs\n").stderr)
