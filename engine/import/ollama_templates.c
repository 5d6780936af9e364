/* Except for Gemma 3, these templates omit a message that they cannot express, such as a late
 * system message. Building the prompt then moves it into the next user message. */
#include "engine/import/ollama_templates.h"

/* Gemma has no system role: that text opens the first turn. */
const char OLLAMA_GEMMA3_TEMPLATE[] =
    "{{ bos_token }}"
    "{% set has_system = messages[0].role == 'system' %}"
    "{% for message in (messages[1:] if has_system else messages) %}"
    "{{ '<start_of_turn>' ~ ('model' if message.role == 'assistant' else message.role) ~ '\\n' }}"
    "{% if has_system and loop.first %}{{ messages[0].content ~ '\\n\\n' }}{% endif %}"
    "{{ message.content | trim }}{{ '<end_of_turn>\\n' }}"
    "{% endfor %}"
    "{% if add_generation_prompt %}{{ '<start_of_turn>model\\n' }}{% endif %}";

/* The model's turn goes on after a tool's result. */
#define GEMMA4_TURNS                                                                         \
    "{% macro literal(x, is_schema) %}"                                                      \
    "{% if x is string %}{{ '<|\"|>' ~ x ~ '<|\"|>' }}"                                      \
    "{% elif x is mapping %}{{ '{' }}{% for key, item in x | dictsort %}"                    \
    "{% set is_type = is_schema and key == 'type' and item is string %}"                     \
    "{{ key }}:{{ literal(item | upper if is_type else item, is_schema) }}"                  \
    "{{ ',' if not loop.last }}{% endfor %}{{ '}' }}"                                        \
    "{% elif x is sequence %}[{% for item in x %}"                                           \
    "{{ literal(item, is_schema) }}{{ ',' if not loop.last }}{% endfor %}]"                  \
    "{% else %}{{ x | tojson }}{% endif %}"                                                  \
    "{% endmacro %}"                                                                         \
    "{{ bos_token }}"                                                                        \
    "{% set has_system = messages[0].role == 'system' %}"                                    \
    "{% if has_system or enable_thinking or tools %}"                                        \
    "{{ '<|turn>system\\n' }}{{ '<|think|>\\n' if enable_thinking }}"                        \
    "{{ messages[0].content | trim if has_system }}"                                         \
    "{% for tool in tools or [] %}{% set f = tool.function %}"                               \
    "<|tool>declaration:{{ f.name }}"                                                        \
    "{{ literal({'description': f.description, 'parameters': f.parameters}, true) }}<tool|>" \
    "{% endfor %}{{ '<turn|>\\n' }}"                                                         \
    "{% endif %}"                                                                            \
    "{% set turn = namespace(calls=[]) %}"                                                   \
    "{% for message in (messages[1:] if has_system else messages) %}"                        \
    "{% if message.role == 'tool' %}"                                                        \
    "{% if turn.calls %}<|tool_response>response:{{ turn.calls[0].function.name }}"          \
    "{{ literal({'value': message.content}, false) }}<tool_response|>"                       \
    "{% set turn.calls = turn.calls[1:] %}{% endif %}"                                       \
    "{% else %}"                                                                             \
    "{% set after_result = not loop.first and loop.previtem.role == 'tool' %}"               \
    "{% if not after_result or message.role != 'assistant' %}"                               \
    "{{ '<turn|>\\n' if after_result }}"                                                     \
    "{{ '<|turn>' ~ ('model' if message.role == 'assistant' else message.role) ~ '\\n' }}"   \
    "{% endif %}"                                                                            \
    "{% set turn.calls = message.tool_calls or [] %}"                                        \
    "{% if turn.calls and message.reasoning_content %}"                                      \
    "{{ '<|channel>thought\\n' ~ message.reasoning_content ~ '\\n<channel|>' }}"             \
    "{% endif %}"                                                                            \
    "{{ message.content | trim }}"                                                           \
    "{% for call in turn.calls %}<|tool_call>call:{{ call.function.name }}"                  \
    "{{ literal(call.function.arguments, false) }}<tool_call|>"                              \
    "{% else %}{{ '<turn|>\\n' }}{% endfor %}"                                               \
    "{% endif %}"                                                                            \
    "{% endfor %}"                                                                           \
    "{% set opens_turn = add_generation_prompt and messages[-1].role != 'tool' %}"           \
    "{{ '<|turn>model\\n' if opens_turn }}"

const char OLLAMA_GEMMA4_SMALL_TEMPLATE[] = GEMMA4_TURNS;

const char OLLAMA_GEMMA4_TEMPLATE[] =
    GEMMA4_TURNS "{{ '<|channel>thought\\n<channel|>' if opens_turn and not enable_thinking }}";

const char OLLAMA_QWEN35_TEMPLATE[] =
    "{% set has_system = messages[0].role == 'system' %}"
    "{% if has_system or tools %}"
    "{{ '<|im_start|>system\\n' }}"
    "{% if tools %}"
    "{{ '# Tools\\n\\n<tools>\\n' }}{% for tool in tools %}{{ tool | tojson ~ '\\n' }}{% endfor %}"
    "{{ '</tools>\\n\\nTo call one of these functions, end your reply in this form:\\n\\n' }}"
    "{{ '<tool_call>\\n<function=NAME>\\n<parameter=KEY>\\nVALUE\\n</parameter>\\n' }}"
    "{{ '</function>\\n</tool_call>' }}{{ '\\n\\n' if has_system }}"
    "{% endif %}"
    "{{ messages[0].content | trim if has_system }}{{ '<|im_end|>\\n' }}"
    "{% endif %}"
    "{% for message in messages %}"
    "{% if message.role in ('user', 'assistant') %}"
    "{{ '<|im_start|>' ~ message.role ~ '\\n' }}"
    "{% if message.role == 'assistant' and (preserve_thinking or message.tool_calls and"
    " 'user' not in messages[loop.index:] | map(attribute='role') | list) %}"
    "{{ '<think>\\n' ~ message.reasoning_content | default('') | trim ~ '\\n</think>\\n\\n' }}"
    "{% endif %}"
    "{{ message.content | trim }}"
    "{% for call in message.tool_calls or [] %}"
    "{{ '\\n' if not loop.first else '\\n\\n' if message.content | trim }}"
    "{{ '<tool_call>\\n<function=' ~ call.function.name ~ '>\\n' }}"
    "{% for key, x in call.function.arguments | items %}"
    "{{ '<parameter=' ~ key ~ '>\\n' ~ (x if x is string else x | tojson) ~ '\\n</parameter>\\n' }}"
    "{% endfor %}"
    "{{ '</function>\\n</tool_call>' }}"
    "{% endfor %}"
    "{{ '<|im_end|>\\n' }}"
    "{% elif message.role == 'tool' %}"
    "{{ '<|im_start|>user' if loop.first or loop.previtem.role != 'tool' }}"
    "{{ '\\n<tool_response>\\n' ~ message.content | trim ~ '\\n</tool_response>' }}"
    "{{ '<|im_end|>\\n' if loop.last or loop.nextitem.role != 'tool' }}"
    "{% endif %}"
    "{% endfor %}"
    "{% if add_generation_prompt %}"
    "{{ '<|im_start|>assistant\\n<think>\\n' }}{{ '\\n</think>\\n\\n' if enable_thinking is false "
    "}}"
    "{% endif %}";

/* Tools are declared as TypeScript. */
const char OLLAMA_GPT_OSS_TEMPLATE[] =
    "{% macro type_of(schema) %}"
    "{% if schema.enum %}{{ schema.enum | map('tojson') | join(' | ') }}"
    "{% elif schema.type == 'array' %}{{ type_of(schema.get('items', {})) }}[]"
    "{% elif schema.properties %}{{ '{\\n' }}{% for key, item in schema.properties | items %}"
    "{{ '// ' ~ item.description ~ '\\n' if item.description }}"
    "{{ key }}{{ '?' if key not in (schema.required or []) }}: {{ type_of(item) }}{{ ',\\n' }}"
    "{% endfor %}{{ '}' }}"
    "{% elif schema.type == 'integer' %}number"
    "{% else %}{{ schema.type if schema.type is string else 'any' }}{% endif %}"
    "{% endmacro %}"
    "{{ '<|start|>system<|message|>' }}"
    "{{ model_identity | default('You are ChatGPT, a large language model trained by OpenAI.') }}"
    "{{ '\\nKnowledge cutoff: 2024-06\\nCurrent date: ' ~ strftime_now('%Y-%m-%d') }}"
    "{{ '\\n\\nReasoning: ' ~ reasoning_effort | default('medium') }}"
    "{{ '\\n\\n# Valid channels: analysis, commentary, final. "
    "Channel must be included for every message.' }}"
    "{{ \"\\nCalls to these tools must go to the commentary channel: 'functions'.\" if tools "
    "}}<|end|>"
    "{% set system = messages[0].content if messages[0].role == 'system' %}"
    "{% if system or tools %}"
    "<|start|>developer<|message|>{{ '# Instructions\\n\\n' ~ system ~ '\\n\\n' if system }}"
    "{% if tools %}"
    "{{ '# Tools\\n\\n## functions\\n\\nnamespace functions {\\n\\n' }}"
    "{% for tool in tools %}{% set f = tool.function %}"
    "{{ '// ' ~ f.description ~ '\\ntype ' ~ f.name ~ ' = (' }}"
    "{{ '_: ' ~ type_of(f.parameters) if f.parameters.properties }}{{ ') => any;\\n\\n' }}"
    "{% endfor %}"
    "{{ '} // namespace functions' }}"
    "{% endif %}<|end|>"
    "{% endif %}"
    "{% for message in messages %}"
    "{% if message.role == 'user' %}"
    "{{ '<|start|>user<|message|>' ~ message.content ~ '<|end|>' }}"
    "{% elif message.tool_calls %}"
    "{% set f = message.tool_calls[0].function %}"
    "{% if message.reasoning_content %}"
    "<|start|>assistant<|channel|>analysis<|message|>{{ message.reasoning_content }}<|end|>"
    "{% endif %}"
    "<|start|>assistant to=functions.{{ f.name }}<|channel|>commentary json<|message|>"
    "{{ f.arguments | tojson }}<|call|>"
    "{% elif message.role == 'tool' and not loop.first and loop.previtem.tool_calls %}"
    "<|start|>functions.{{ loop.previtem.tool_calls[0].function.name }} to=assistant"
    "<|channel|>commentary<|message|>{{ message.content | tojson }}<|end|>"
    "{% elif message.role == 'assistant' %}"
    "{{ '<|start|>assistant<|channel|>final<|message|>' ~ message.content ~ '<|end|>' }}"
    "{% endif %}"
    "{% endfor %}"
    "{{ '<|start|>assistant' if add_generation_prompt }}";

const char OLLAMA_LFM2_TEMPLATE[] =
    "{{ bos_token }}"
    "{% set has_system = messages[0].role == 'system' %}"
    "{% set system = messages[0].content if has_system else '' %}"
    "{% if system or tools %}"
    "{{ '<|im_start|>system\\n' ~ system }}{{ '\\n' if system and tools }}"
    "{{ 'List of tools: ' ~ tools | tojson if tools }}{{ '<|im_end|>\\n' }}"
    "{% endif %}"
    "{% for message in (messages[1:] if has_system else messages) %}"
    "{{ '<|im_start|>' ~ message.role ~ '\\n' ~ message.content ~ '<|im_end|>\\n' }}"
    "{% endfor %}"
    "{{ '<|im_start|>assistant\\n' if add_generation_prompt }}";

/* The default system prompt differs between models, and ollama stores it beside the file. */
const char OLLAMA_MISTRAL3_TEMPLATE[] =
    "{{ bos_token }}"
    "{% if messages[0].role == 'system' %}"
    "{{ '[SYSTEM_PROMPT]' ~ messages[0].content ~ '[/SYSTEM_PROMPT]' }}"
    "{% endif %}"
    "{{ '[AVAILABLE_TOOLS]' ~ tools | tojson ~ '[/AVAILABLE_TOOLS]' if tools }}"
    "{% for message in messages %}"
    "{% if message.role == 'user' %}"
    "{{ '[INST]' ~ message.content ~ '[/INST]' }}"
    "{% elif message.role == 'assistant' %}"
    "{{ '[THINK]' ~ message.reasoning_content ~ '[/THINK]' if message.reasoning_content }}"
    "{{ message.content }}"
    "{% for call in message.tool_calls or [] %}"
    "[TOOL_CALLS]{{ call.function.name }}[ARGS]{{ call.function.arguments | tojson }}"
    "{% endfor %}"
    "{{ eos_token }}"
    "{% elif message.role == 'tool' %}"
    "{{ '[TOOL_RESULTS]' ~ message.content ~ '[/TOOL_RESULTS]' }}"
    "{% endif %}"
    "{% endfor %}";
