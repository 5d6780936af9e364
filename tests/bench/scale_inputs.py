"""The inputs of scale.py besides chats and scripts. Each function makes one of a given size."""

import json
import re
import shutil
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

from scale_cost import MODEL, SENTENCE, VITRO, Costs, api, cost, cost_on_screen, cost_so_far

MCP_SERVER = Path(__file__).resolve().parents[1] / "e2e/mcp_server.py"


def write(name: str, text: str) -> str:
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    return name


def prose(kilobytes: int) -> str:
    return f"{SENTENCE}\n" * (kilobytes * 1000 // (len(SENTENCE) + 1))


def mcp_flags(names: list[str]) -> list[str]:
    arguments = ["-S", "-B", str(MCP_SERVER), json.dumps({"tools": names})]
    config = {"mcpServers": {"mock": {"command": sys.executable, "args": arguments}}}
    return ["--mcp-config", write("mcp.json", json.dumps(config)), "--allow-tool", names[0]]


def schema(size: int) -> Costs:
    """With no chat template, the schema is not also put in the prompt."""
    answer = *MODEL, "-no-cnv", "-s", "1", "-p", "hi", "-jf"
    names = [f"name {number * 7919}" for number in range(size)]
    wide = {"type": "object", "properties": {name: {"type": "integer"} for name in names}}
    shapes = {"object": {"anyOf": [{"const": "Hi"}, wide]}, "enum": {"enum": names}}
    return {
        name: cost(*answer, write("schema.json", json.dumps(shape)))
        for name, shape in shapes.items()
    }


def tools(count: int) -> Costs:
    with api() as flags:
        return {"offer": cost(*flags, *mcp_flags([f"t{n}" for n in range(count)]), "-p", "hi")}


def tool_result(kilobytes: int) -> Costs:
    repeat = json.dumps({"piece": SENTENCE, "count": kilobytes * 1000 // len(SENTENCE)})
    with api(call={"name": "repeat", "arguments": repeat}) as flags:
        costs = {"MCP": cost(*flags, *mcp_flags(["repeat"]), "-p", "hi")}
    write("files/a.txt", prose(kilobytes))
    with api(call={"name": "search_files", "arguments": '{"text": "otter"}'}) as flags:
        allowed = "--tools", "files", "--allow-tool", "search_files"
        return costs | {"search": cost(*flags, *allowed, "-p", "hi")}


def request(count: int) -> Costs:
    """Each message is one token, so that attention, which is quadratic, stays a small part."""
    source = "{% for m in messages %}{{ m.content }}{% endfor %}"
    flags = "--port", "0", "-np", "1", "--chat-template-file", write("t.jinja", source)
    messages = [{"role": "user", "content": "a"}] * count
    with subprocess.Popen([VITRO, "serve", *MODEL, *flags], stderr=subprocess.PIPE) as server:
        try:
            assert server.stderr
            port = int(re.findall(rb"127\.0\.0\.1:(\d+)", server.stderr.readline())[0])
            with closing(HTTPConnection("127.0.0.1", port)) as client:
                client.request("POST", "/v1/chat/completions", json.dumps({"messages": messages}))
                response = client.getresponse()
                if response.status != 200:
                    sys.exit(response.read().decode())
            return {"serve": cost_so_far(server)}
        finally:
            server.kill()


def cases(rows: int) -> Costs:
    script = write("a.replay", "/set temp 0\n{{question}}\n/expect-equal {{label}}\n")
    table = "question,label\n" + "".join(f"why {row},Hi\n" for row in range(rows))
    lines = "".join(json.dumps({"question": f"why {n}", "label": "Hi"}) + "\n" for n in range(rows))
    replay = "replay", script, *MODEL, "--html", "a.html", "--cases"
    return {
        "CSV": cost(*replay, write("a.csv", table)),
        "compare": cost(*replay, write("a.jsonl", lines), "-m", "./tiny.gguf"),
    }


def roles(size: int) -> Costs:
    for number in range(size):
        write(f"vitro/roles/r{number}.txt", f"---\ntemp = 1\n---\n{SENTENCE}")
    with api() as flags:
        costs = {"list": cost(*flags, "--plain", piped="/role\n")}
        write("vitro/roles/long.txt", prose(size))
        return costs | {"take": cost(*flags, "--role", "long", "-p", "hi")}


def aliases(count: int) -> Costs:
    write("vitro/config", "".join(f"alias a{number} = ./tiny.gguf\n" for number in range(count)))
    costs = {"use": cost("-m", "a0", "-t", "1", "-p", "hi"), "list": cost("models")}
    with api() as flags:  # an idle local model would measure the machine's ceilings
        return costs | {"picker": cost_on_screen(*flags, steps=[("/model\r", "a0,")])}


def mentions(count: int) -> Costs:
    line = " ".join(f"@{write(f'f{number}', SENTENCE)}" for number in range(count))
    with api() as flags:
        return {
            "@path": cost_on_screen(*flags, steps=[(f"{line}\r", "pasted"), ("y\r", "Finished")])
        }


def shell_output(kilobytes: int) -> Costs:
    write("output", prose(kilobytes) + "Otter\n")
    steps = [("!cat output\r", "pasted"), ("y\r", "Otter"), ("hi\r", "Finished")]
    with api() as flags:
        return {"!command": cost_on_screen(*flags, steps=steps)}


def formulas(count: int) -> Costs:
    """Each frame lays out the last paragraph again, so a paragraph has at most 100 of them."""
    costs = {}
    for name, piece in (
        ("lines", "So $\\frac{a+b}{2c} \\le x^2$.\n\n"),
        ("paragraphs", "so $\\frac{a+b}{2c} \\le x^2$, "),
        ("unclosed", "so \\( \\frac{a $5, "),
    ):
        with api(f"{piece * 100}\n\n" * (count // 100) + "Finished.") as flags:
            costs[name] = cost_on_screen(*flags, steps=[("hi\r", "Finished")])
    return costs


def folder(files: int) -> Costs:
    for number in range(files):
        write(f"notes/{number % 50}/{number}.txt", f"word{number} {SENTENCE * 5}")
    with api() as flags:
        question = *flags, "-f", "notes", "-p", "Where is the green house?"
        return {"index": cost(*question), "again": cost(*question)}


def ignore_file(rules: int) -> Costs:
    for number in range(1000):
        write(f"notes/{number % 50}/{number}.txt", "a")
    kinds = "*.e{}\n", "name{}*\n", "/top{}/**/x.txt\n", "build{}/\n"
    write("notes/.gitignore", "".join(kinds[n % len(kinds)].format(n) for n in range(rules)))
    with api() as flags:
        return {"walk": cost(*flags, "-f", "notes", "-p", "hi")}


def report(files: int) -> Costs:
    cost(*MODEL, "-p", "hi", "--profile", "profile.json")
    bench = [VITRO, "bench", *MODEL, "-p", "4", "-n", "2", "-r", "2", "-o", "json"]
    write("bench.json", subprocess.run(bench, capture_output=True, text=True, check=True).stdout)
    costs = {}
    for kind in "profile", "bench":
        for side in "old", "new":
            Path(kind, side).mkdir(parents=True)
            for number in range(files):
                shutil.copy(f"{kind}.json", f"{kind}/{side}/{number}.json")
        costs[kind] = cost("report", f"{kind}/old", f"{kind}/new")
    return costs


def code(blocks: int) -> Costs:
    with api("Then:\n\n```c\nint a = 1;\n```\n\n" * blocks) as flags:
        return {flag: cost(*flags, "-p", "hi", flag) for flag in ("--code", "--all-code")}
