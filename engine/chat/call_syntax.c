#include "engine/chat/call_syntax.h"

#define JSON_CALL(key) "\\{\"name\": ?\"@\", ?\"" key "\": ?#"
#define HERMES_CALL JSON_CALL("arguments") "\\}"
#define SHORT_ID "[a-zA-Z0-9]{9}"

static const struct call_syntax syntaxes[] = {
    /* Hermes: Qwen 2.5 and 3, Granite 4, and SmolLM3, which often leaves out the markers */
    {"<tool_call>", .may_be_bare = true,
     .call = "(<tool_call>\n?" HERMES_CALL "\n?</tool_call>|" HERMES_CALL "(\n?</tool_call>)?)\n?",
     .separator = "", .rendered = "<tool_call>\n{\"name\": \"f\", \"arguments\": {",
     .instruction = "<tool_call>\n{\"name\": <function-name>",
     .written = {"\n", "{\"name\": \"@\", \"arguments\": #}", "\n", "</tool_call>",
                 .is_list = false}},
    /* Qwen3-Coder, Qwen 3.5 */
    {"<tool_call>", .notation = NOTATION_XML, .call = "<tool_call>\n<function=@>#\n</tool_call>\n?",
     .separator = "", .rendered = "<tool_call>\n<function=f>\n<parameter=k>\nv\n</parameter>"},
    /* Mistral Nemo */
    {"[TOOL_CALLS]", .start = "\\[TOOL_CALLS\\] ?\\[",
     .call = JSON_CALL("arguments") "(, ?\"id\": ?\"" SHORT_ID "\")?\\}", .separator = ", ?",
     .end = "\\]", .rendered = "[TOOL_CALLS][{\"name\": \"f\", \"arguments\": {",
     .needs_short_ids = true},
    /* Ministral 3 */
    {"[TOOL_CALLS]", .call = "\\[TOOL_CALLS\\]@\\[ARGS\\]#", .separator = "",
     .rendered = "[TOOL_CALLS]f[ARGS]{"},
    /* Mistral Small 3.2 */
    {"[TOOL_CALLS]", .call = "\\[TOOL_CALLS\\]@(\\[CALL_ID\\]" SHORT_ID ")?\\[ARGS\\]#",
     .separator = "", .rendered = "[TOOL_CALLS]f[CALL_ID]", .needs_short_ids = true},
    /* Granite 3.3 */
    {"<|tool_call|>", .start = "<\\|tool_call\\|>\\[", .call = JSON_CALL("arguments") "\\}",
     .separator = ", ?", .end = "\\]", .rendered = "<|tool_call|>[{\"name\": \"f\"",
     .instruction = "<|tool_call|> followed by a JSON list",
     .written = {"[", "{\"name\": \"@\", \"arguments\": #}", "]", "", .is_list = true}},
    /* Gemma 4 */
    {"<|tool_call>", .notation = NOTATION_GEMMA, .call = "<\\|tool_call>call:@#<tool_call\\|>",
     .separator = "", .rendered = "<|tool_call>call:f{", .refuses_text = true},
    /* gpt-oss, which names the recipient before the channel or after it */
    {"to=functions", .is_in_header = true,
     .call = "to=functions\\.@(<\\|channel\\|>commentary)?( ?<\\|constrain\\|>json| json)?"
             "<\\|message\\|>#",
     .rendered = "to=functions.f<|channel|>"},
    /* LFM2 */
    {"<|tool_call_start|>", .notation = NOTATION_PYTHON, .start = "<\\|tool_call_start\\|>\\[",
     .call = "@#", .separator = ", ?", .end = "\\]<\\|tool_call_end\\|>",
     .rendered = "<|tool_call_start|>[f(k=", .instruction = "List of tools: ",
     .written = {"[", "@#", "]", "<|tool_call_end|>", .is_list = true}},
    /* Llama 3 */
    {"{", .may_be_bare = true,
     .call = "\\{(\"type\": ?\"function\", ?)?\"name\": ?\"@\", ?\"parameters\": ?#\\}",
     .rendered = "\n\n{\"name\": \"f\", \"parameters\": {\"k\": \"v\"}}<|eo"},
};

const struct call_syntax *call_syntax_find(const char *rendering, bool shows_call)
{
    for (size_t i = 0; i < COUNT_OF(syntaxes); i++) {
        const char *sign = shows_call ? syntaxes[i].rendered : syntaxes[i].instruction;
        if (sign && strstr(rendering, sign))
            return &syntaxes[i];
    }
    return NULL;
}
