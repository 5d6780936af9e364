"""The templates that vitro gives to ollama's files. tests/oracle holds them to the publishers'."""

import json

from weightless import WeightlessTest

CHAT = [
    {"role": "system", "content": "S"},
    {"role": "user", "content": "a"},
    {"role": "assistant", "content": "b", "reasoning_content": "hm"},
    {"role": "user", "content": "c"},
]
ENDINGS = {
    "gemma4": "<|turn>model\nb<turn|>\n<|turn>user\nc<turn|>\n<|turn>model\n"
    "<|channel>thought\n<channel|>",
    "qwen35": "assistant\nb<|im_end|>\n<|im_start|>user\nc<|im_end|>\n"
    "<|im_start|>assistant\n<think>\n",
    "gptoss": "final<|message|>b<|end|><|start|>user<|message|>c<|end|><|start|>assistant",
    "lfm2": "assistant\nb<|im_end|>\n<|im_start|>user\nc<|im_end|>\n<|im_start|>assistant\n",
    "mistral3": "<s>[SYSTEM_PROMPT]S[/SYSTEM_PROMPT][INST]a[/INST][THINK]hm[/THINK]b</s>"
    "[INST]c[/INST]",
}

TOOLS = [{"name": "f", "description": "Does it", "inputSchema": {"properties": {"k": {}}}}]
ROUND = [
    {"role": "user", "content": "a"},
    {"role": "assistant", "tool_calls": [{"function": {"name": "f", "arguments": {"k": "v"}}}]},
    {"role": "tool", "content": "r"},
]
ROUND_ENDINGS = {
    "gemma4": '<|tool_call>call:f{k:<|"|>v<|"|>}<tool_call|>'
    '<|tool_response>response:f{value:<|"|>r<|"|>}<tool_response|>',
    "qwen35": "<function=f>\n<parameter=k>\nv\n</parameter>\n</function>\n</tool_call><|im_end|>\n"
    "<|im_start|>user\n<tool_response>\nr\n</tool_response><|im_end|>\n"
    "<|im_start|>assistant\n<think>\n",
    "gptoss": 'json<|message|>{"k": "v"}<|call|><|start|>functions.f to=assistant'
    '<|channel|>commentary<|message|>"r"<|end|><|start|>assistant',
    "lfm2": '<|tool_call_start|>[f(k="v")]<|tool_call_end|><|im_end|>\n'
    "<|im_start|>tool\nr<|im_end|>\n<|im_start|>assistant\n",
    "mistral3": '[TOOL_CALLS]f[ARGS]{"k": "v"}</s>[TOOL_RESULTS]r[/TOOL_RESULTS]',
}


class OllamaTemplates(WeightlessTest):
    def test_each_family_gets_its_own(self):
        for architecture, ending in ENDINGS.items():
            self.assertEqual(self.prompt(architecture, CHAT).stdout[-len(ending) :], ending)

    def test_a_small_gemma_gets_no_empty_thought(self):
        small = {"gemma4.embedding_length_per_layer_input": 256}
        self.assertRegex(self.prompt("gemma4", CHAT, keys=small).stdout, r"model\n\Z")

    def test_each_family_takes_tools_calls_and_results(self):
        tools = self.write("tools.json", json.dumps(TOOLS))
        for architecture, ending in ROUND_ENDINGS.items():
            result = self.prompt(architecture, ROUND, "--tools", tools)
            self.assertIn("Does it", result.stdout, result.stderr)
            self.assertEqual(result.stdout[-len(ending) :], ending)

    def test_other_files_stay_as_they_are(self):
        own = {"tokenizer.chat_template": "{{ messages[0].content }}!"}
        self.assertEqual(self.prompt("qwen35", CHAT[1:2], keys=own).stdout, "a!")
        base = self.prompt("qwen35", CHAT, keys={"general.name": "Qwen3.5 4B Base"})
        self.assert_fails(base, "no chat template")
