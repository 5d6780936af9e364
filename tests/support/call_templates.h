/* For each syntax of tool calls, a small template that shows it. */
#pragma once

/* `call` is the template's text for `f`, the function of one call. */
#define CALL_TEMPLATE(call, end_of_prompt)                                              \
    "{{ tools | tojson if tools }}{% for m in messages %}[{{ m.role }}]{{ m.content }}" \
    "{% for c in m.tool_calls or [] %}{% set f = c.function %}" call                    \
    "{% endfor %}{{ m.tool_call_id }}{% endfor %}" end_of_prompt

#define JSON_CALL_TEXT(key) "{{ {'name': f.name, '" key "': f.arguments} | tojson }}"

#define HERMES_TEMPLATE \
    CALL_TEMPLATE("<tool_call>\n" JSON_CALL_TEXT("arguments") "</tool_call>", "")
#define XML_TEMPLATE \
    CALL_TEMPLATE("<tool_call>\n<function={{ f.name }}>\n<parameter=k>\nv\n</parameter>", "")
#define NEMO_TEMPLATE CALL_TEMPLATE("[TOOL_CALLS][" JSON_CALL_TEXT("arguments") "{{ c.id }}]", "")
#define MINISTRAL_TEMPLATE CALL_TEMPLATE("[TOOL_CALLS]{{ f.name }}[ARGS]{{ f.arguments }}", "")
#define SMALL_TEMPLATE CALL_TEMPLATE("[TOOL_CALLS]{{ f.name }}[CALL_ID]", "")
#define GEMMA_TEMPLATE CALL_TEMPLATE("<|tool_call>call:{{ f.name }}{{ f.arguments }}", "")
#define HARMONY_TEMPLATE \
    CALL_TEMPLATE(" to=functions.{{ f.name }}<|channel|>", "<|start|>assistant")
#define LLAMA_TEMPLATE CALL_TEMPLATE("{{ '\\n\\n' }}" JSON_CALL_TEXT("parameters") "<|eot_id|>", "")

/* These ignore "tool_calls". */
#define GRANITE_TEMPLATE CALL_TEMPLATE("", "{{ '<|tool_call|> followed by a JSON list' if tools }}")
#define LFM_TEMPLATE CALL_TEMPLATE("", "{{ 'List of tools: ' if tools }}")
