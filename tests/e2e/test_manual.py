"""The manual and the README agree with the program's tables, and name only what exists."""

import re

from harness import ROOT, VitroTest

FLAG = r"(?<![\w-])--?[a-z][\w-]*"
SLASH_COMMAND = r"/[a-z?]+"


def page(name):
    """A page's source, less its changes of font and its escaped hyphens."""
    return re.sub(r"\\f[BIPR]", "", (ROOT / name).read_text()).replace("\\-", "-")


OVERVIEW = page("man/vitro.1")
CHAT = page("man/vitro-chat.1")
PAGES = {f"{path.stem}({path.suffix[1:]})": page(path) for path in sorted(ROOT.glob("man/*"))}
EVERY_PAGE = "".join([*PAGES.values(), page("README.md")])


def section(text, heading):
    """What a page has under that heading, if it has the heading."""
    return "".join(re.findall(rf"(?ms)^\.SH {heading}$(.*?)^\.SH ", text))


def references(text):
    """The pages of vitro that a text cites, in order."""
    return [f"{name}({number})" for name, number in re.findall(r"(vitro[a-z-]*) ?\((\d)\)", text)]


def terms(text):
    """The heading of each entry."""
    return re.findall(r"(?m)^\.T[PQ].*\n(.*)", text)


def flags_with_entries(text):
    return re.findall(FLAG, " ".join(terms(section(text, "OPTIONS"))))


class CommandLine(VitroTest):
    def setUp(self):
        super().setUp()
        self.commands = re.findall(r"(?m)^  ([a-z]+)  ", self.output("--help"))

    def flags_of(self, *command):
        names = re.findall(r"(?m)^  (-\S+(?: -\S+)*)", self.output(*command, "-h"))
        return set(re.findall(FLAG, " ".join(names)))

    def command_pages(self):
        return [f"vitro-{command}(1)" for command in self.commands]

    def test_the_overview_lists_a_page_for_each_command_in_order(self):
        self.assertIn("quantize", self.commands)
        self.assertEqual(
            references(section(OVERVIEW, "COMMANDS")),
            ["vitro-chat(1)", "vitro-answer(1)", *self.command_pages()],
        )

    def test_help_names_the_page_of_its_command(self):
        self.assertEqual(references(self.output("-h")), ["vitro(1)"])
        for command, name in zip(self.commands, self.command_pages(), strict=True):
            self.assertEqual(references(self.output(command, "-h")), [name])

    def test_each_flag_of_the_chat_has_one_entry_in_the_other_pages(self):
        self.assertIn("--temp", self.flags_of())
        others = PAGES.keys() - self.command_pages()
        entries = [flag for name in others for flag in flags_with_entries(PAGES[name])]
        self.assertCountEqual(entries, self.flags_of())

    def test_a_command_has_entries_for_its_own_flags_and_for_none_that_it_lacks(self):
        shared = self.flags_of()
        for command in self.commands:
            with self.subTest(command):
                flags = self.flags_of(command)
                entries = set(flags_with_entries(PAGES[f"vitro-{command}(1)"]))
                self.assertLessEqual(flags - shared, entries)
                self.assertLessEqual(entries, flags)

    def test_examples_use_only_flags_that_their_command_has(self):
        blocks = "".join(re.findall(r"(?ms)^\.EX$.*?^\.EE$|^ {4}.*?\n", EVERY_PAGE))
        examples = re.findall(
            r"(?m)^(?: {4}|.*\| |mpirun .*?|\$ )?vitro ((?:[a-z]+ )?)([^|\n]*-[^|\n]*)",
            blocks.replace("\\e\n", ""),
        )
        self.assertGreater(len(examples), 15)
        for command, rest in examples:
            with self.subTest(command + rest):
                used = set(re.findall(FLAG, rest))
                self.assertLessEqual(used, self.flags_of(*command.split()))

    def test_every_page_is_of_this_version(self):
        version = self.output("--version")
        self.assertRegex(version, r"\Avitro \d+\.\d+\.\d+\n\Z")
        self.assertEqual(set(re.findall(r'(?m)^\.TH .*?"(.*?)"', EVERY_PAGE)), {version.strip()})

    def test_help_fits_80_columns(self):
        for command in [], *([command] for command in self.commands):
            self.assertLessEqual(max(map(len, self.output(*command, "-h").splitlines())), 80)


class Chat(VitroTest):
    def typed(self, line):
        return self.output("-m", self.tiny_model(), "-t", 1, "--plain", piped=line)

    def slash_entries(self):
        """Each entry's names: the command's own, and then its other spellings."""
        return [re.findall(SLASH_COMMAND, term) for term in terms(section(CHAT, "SLASH COMMANDS"))]

    def test_the_manual_has_an_entry_for_each_slash_command_in_order(self):
        in_help = re.findall(rf"(?m)^ *({SLASH_COMMAND})", self.typed("/help"))
        self.assertIn("/retry", in_help)
        self.assertEqual([names[0] for names in self.slash_entries()], in_help)

    def test_other_spellings_stand_with_their_commands(self):
        table = (ROOT / "app/chat/slash.c").read_text()
        in_table = re.findall(rf'{{"({SLASH_COMMAND})", "({SLASH_COMMAND})"', table)
        in_manual = [(other, names[0]) for names in self.slash_entries() for other in names[1:]]
        self.assertIn(("/bye", "/quit"), in_table)
        self.assertCountEqual(in_manual, in_table)

    def test_the_manual_lists_each_setting(self):
        entry = re.search(r"(?ms)^List the settings(.*?) \.$", CHAT)[1]
        settings = re.findall(r"(?m)^ *([a-z][a-z-]+) ", self.typed("/set"))
        self.assertIn("top-k", settings)
        self.assertCountEqual(re.findall(r"(?m)^\.BR? (\S+)", entry), settings)

    def test_the_table_of_models_has_each_architecture(self):
        unknown = self.tiny_model().read_bytes().replace(b"llama", b"zebra")
        refusal = self.vitro("-m", self.write("zebra.gguf", unknown), "-p", "x").stderr
        known = refusal.strip().partition("vitro runs ")[2].split(", ")
        in_table = re.findall(
            r"(?m)^([a-z][\w-]+)\t", section(PAGES["vitro-architectures(7)"], "MODELS")
        )
        self.assertEqual(set(in_table), set(known))


class Tree(VitroTest):
    def test_each_page_that_is_cited_exists(self):
        cited = set(references(EVERY_PAGE))
        self.assertIn("vitro-formats(5)", cited)
        self.assertEqual(cited - PAGES.keys(), set())
        files = re.findall(r"\bman/vitro[\w-]*\.\d", EVERY_PAGE)
        self.assertEqual([name for name in files if not (ROOT / name).exists()], [])

    def test_the_overview_lists_every_other_page(self):
        listed = references(section(OVERVIEW, "COMMANDS") + section(OVERVIEW, "TOPICS"))
        self.assertCountEqual(["vitro(1)", *listed], PAGES)

    def test_each_source_file_that_is_named_exists(self):
        paths = re.findall(
            r"(?<![\w/.])(?:app|engine|kernels|ui|tests|prompts)/[\w/*.]*[\w*]",
            page("man/vitro-internals.7") + page("man/vitro-performance.7"),
        )
        self.assertIn("app/base/event_loop.c", paths)
        self.assertEqual([path for path in paths if not any(ROOT.glob(path))], [])

    def test_each_make_target_that_is_named_exists(self):
        makefiles = ROOT / "Makefile", *ROOT.glob(".ci/*.mk"), *ROOT.glob("tests/**/*.mk")
        targets = " ".join(re.findall(r"(?m)^([a-z][\w -]*):", "\n".join(map(page, makefiles))))
        named = re.findall(r'(?m)(?:^|^\.BR? "?|^ {4}|`)make ([a-z][\w-]*)', EVERY_PAGE)
        self.assertIn("fuzz", named)
        self.assertEqual(set(named) - set(targets.split()), set())
