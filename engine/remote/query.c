#include "engine/remote/query.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "engine/base/json_any.h"
#include "engine/chat/adapter.h"
#include "engine/remote/wire.h"

enum query_field {
    FIELD_RETURN_PROGRESS,
    FIELD_LOGPROBS,
    FIELD_TOP_LOGPROBS,
    FIELD_STREAM_OPTIONS,
    FIELD_MAX_TOKENS,
    FIELD_MAX_COMPLETION_TOKENS,
    FIELD_TEMPERATURE,
    FIELD_TOP_P,
    FIELD_PRESENCE_PENALTY,
    FIELD_FREQUENCY_PENALTY,
    FIELD_STOP,
    FIELD_EFFORT,
    FIELD_NO_EFFORT,
    FIELD_TEMPLATE_KWARGS,
    FIELD_STRICT,
    FIELD_RESPONSE_FORMAT,
};

#define BIT(field) ((query_fields)1 << (field))

static const struct {
    const char *name;
    const char *flag; /* null if the user did not ask for it, or the answer is checked for it */
} optional_fields[] = {
    [FIELD_RETURN_PROGRESS] = {"return_progress", NULL},
    [FIELD_LOGPROBS] = {"logprobs", NULL},
    [FIELD_TOP_LOGPROBS] = {"top_logprobs", NULL},
    [FIELD_STREAM_OPTIONS] = {"stream_options", NULL},
    [FIELD_MAX_TOKENS] = {"max_tokens", NULL},
    [FIELD_MAX_COMPLETION_TOKENS] = {"max_completion_tokens", NULL},
    [FIELD_TEMPERATURE] = {"temperature", "--temp"},
    [FIELD_TOP_P] = {"top_p", "--top-p"},
    [FIELD_PRESENCE_PENALTY] = {"presence_penalty", "--presence-penalty"},
    [FIELD_FREQUENCY_PENALTY] = {"frequency_penalty", "--frequency-penalty"},
    [FIELD_STOP] = {"stop", "--stop"},
    [FIELD_EFFORT] = {"reasoning_effort", "--reasoning-effort"},
    [FIELD_NO_EFFORT] = {"reasoning_effort", "--reasoning"},
    [FIELD_TEMPLATE_KWARGS] = {"chat_template_kwargs", "--chat-template-kwargs"},
    [FIELD_STRICT] = {"response_format", NULL},
    [FIELD_RESPONSE_FORMAT] = {"response_format", NULL},
    {"structured_outputs", NULL},
    {"regex", NULL},
    {"top_k", "--top-k"},
    {"min_p", "--min-p"},
    {"seed", "--seed"},
    {"repeat_penalty", "--repeat-penalty"},
    {"repetition_penalty", "--repeat-penalty"},
    {"repeat_last_n", "--repeat-last-n"},
    {"thinking", "--reasoning"},
    {"thinking_token_budget", "--reasoning-budget"},
    {"thinking_budget_tokens", "--reasoning-budget"},
};

/* The field's value, or null if the query lacks it. An effort of "none" counts as a separate field,
 * since servers that accept other efforts may reject it. So does a schema's "strict", which OpenAI
 * refuses unless all properties are required; the schema itself is dropped only after that. */
static json_t *field_value(const json_t *query, size_t field)
{
    json_t *value = json_object_get(query, optional_fields[field].name);
    json_t *strict = json_object_get(json_object_get(value, "json_schema"), "strict");
    if (field == FIELD_STRICT)
        return strict;
    if (field == FIELD_RESPONSE_FORMAT)
        return strict ? NULL : value;
    if (field != FIELD_EFFORT && field != FIELD_NO_EFFORT)
        return value;
    return span_equals(json_span(value), "none") == (field == FIELD_NO_EFFORT) ? value : NULL;
}

static bool put(json_t *query, const char *key, json_t *value)
{
    return json_object_set_new(query, key, value) == 0;
}

static bool put_messages(json_t *query, const struct engine_request *request, const char *forced)
{
    const struct message begun = TEXT_MESSAGE("assistant", forced);
    json_t *messages =
        messages_to_json(request->messages, request->message_count, MESSAGES_FOR_API);
    bool ok = put(query, "messages", messages);
    if (!ok || !*forced)
        return ok;
    /* llama-server continues a last message of the assistant's; vLLM and SGLang must be told to. */
    json_auto_t *last = messages_to_json(&begun, 1, MESSAGES_FOR_API);
    return json_array_extend(messages, last) == 0 &&
           put(query, "continue_final_message", json_true()) &&
           put(query, "add_generation_prompt", json_false());
}

static bool put_reasoning(json_t *query, const struct engine_request *request)
{
    bool off = request->thinking == THINKING_OFF;
    json_int_t budget = off ? 0 : (json_int_t)request->reasoning_budget;
    json_auto_t *variables = template_variables(request->template_kwargs, request->thinking,
                                                request->reasoning_effort, true);
    json_t *effort = json_object_get(variables, "reasoning_effort");
    bool ok = variables != NULL;
    if (json_object_size(variables) > 0)
        ok = put(query, "chat_template_kwargs", json_incref(variables));
    if (ok && json_is_string(effort))
        ok = put(query, "reasoning_effort", json_incref(effort));
    if (ok && off) /* for OpenAI and ollama, and for DeepSeek */
        ok = put(query, "reasoning_effort", json_string("none")) &&
             put(query, "thinking", json_pack("{ss}", "type", "disabled"));
    /* A budget of 0 also stops a model whose template has no switch. */
    if (ok && (off || budget > 0))
        ok = put(query, "thinking_token_budget", json_integer(budget)) &&
             put(query, "thinking_budget_tokens", json_integer(budget));
    return ok;
}

static bool put_tools(json_t *query, const char *tools)
{
    return !tools || put(query, "tools", json_parse_any(span_of(tools), IGNORED_ERROR));
}

/* Only vLLM and SGLang take a regular expression, each under a name of its own. Any object is asked
 * for as a schema too, since llama-server ignores "json_object". */
static bool put_format(json_t *query, struct response_format format, bool strict)
{
    if (format.kind == RESPONSE_TEXT)
        return true;
    if (format.kind == RESPONSE_REGEX)
        return put(query, "structured_outputs", json_pack("{ss}", "regex", format.source)) &&
               put(query, "regex", json_string(format.source));
    json_t *schema = json_parse_any(span_of(format.source), IGNORED_ERROR);
    return put(query, "response_format",
               json_pack("{ss s{ss so so*}}", "type", "json_schema", "json_schema", "name",
                         "answer", "schema", schema, "strict", strict ? json_true() : NULL));
}

static bool put_chat(json_t *query, const struct engine_request *request, const char *forced)
{
    return put_messages(query, request, forced) && put_reasoning(query, request) &&
           put_tools(query, request->tools) && put(query, "logprobs", json_true()) &&
           put(query, "top_logprobs", json_integer(SAMPLING_ALTERNATIVES));
}

static bool put_completion(json_t *query, const struct engine_request *request, const char *forced)
{
    SCOPED_BUFFER prompt = {0};
    buffer_printf(&prompt, "%s%s", request->text, forced);
    /* On this route, to leave out max_tokens is to ask for 16. */
    return !prompt.failed && put(query, "prompt", json_of_span(buffer_span(&prompt))) &&
           put(query, "logprobs", json_integer(SAMPLING_ALTERNATIVES)) &&
           put(query, "max_tokens", json_null());
}

/* Six digits are what a float holds: more would send 0.8 as 0.800000012. */
static json_t *json_of_float(double value)
{
    char text[32];
    snprintf(text, sizeof text, "%.6g", value);
    return json_real(strtod(text, NULL));
}

static bool put_sampling(json_t *query, const struct engine_request *request)
{
    const struct sampling *sampling = &request->sampling;
    const struct {
        enum sampling_field setting;
        bool whole;
        const char *name;
        double value;
    } fields[] = {
        {SAMPLING_TEMPERATURE, false, "temperature", fmaxf(sampling->temperature, 0)},
        {SAMPLING_TOP_P, false, "top_p", sampling->top_p},
        {SAMPLING_TOP_K, true, "top_k", sampling->top_k > 0 ? sampling->top_k : -1},
        {SAMPLING_MIN_P, false, "min_p", sampling->min_p},
        {SAMPLING_REPEAT_PENALTY, false, "repeat_penalty", sampling->repeat_penalty},
        {SAMPLING_REPEAT_PENALTY, false, "repetition_penalty", sampling->repeat_penalty},
        {SAMPLING_PRESENCE_PENALTY, false, "presence_penalty", sampling->presence_penalty},
        {SAMPLING_FREQUENCY_PENALTY, false, "frequency_penalty", sampling->frequency_penalty},
        {SAMPLING_REPEAT_LAST_N, true, "repeat_last_n", sampling->repeat_last_n},
        /* Every server's seed can hold 31 bits. */
        {SAMPLING_SEED, true, "seed", (double)(request->seed & INT32_MAX)},
    };
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(fields); i++) {
        double value = fields[i].value;
        if (request->chosen & fields[i].setting)
            ok = put(query, fields[i].name,
                     fields[i].whole ? json_integer((json_int_t)value) : json_of_float(value));
    }
    return ok;
}

static bool put_stops(json_t *query, const struct stop_list *stops)
{
    if (!stops || stops->count == 0)
        return true;
    json_t *texts = json_array();
    bool ok = put(query, "stop", texts);
    for (size_t i = 0; ok && i < stops->count; i++)
        ok = json_array_append_new(texts, json_of_text(stops->texts[i])) == 0;
    return ok;
}

/* Most servers know only the older name, and OpenAI's reasoning models only the newer. */
static bool put_reply_limit(json_t *query, int64_t max_tokens, query_fields left_out)
{
    const char *name = left_out & BIT(FIELD_MAX_TOKENS) ? "max_completion_tokens" : "max_tokens";
    return max_tokens < 0 || put(query, name, json_integer(max_tokens));
}

const char *query_route(const struct engine_request *request)
{
    return request->text ? "/completions" : "/chat/completions";
}

json_t *query_create(const struct engine_request *request, const char *model, query_fields left_out)
{
    const char *forced = request->forced_text ? request->forced_text : "";
    json_t *query =
        json_pack("{so sb s{sb} sb}", "model", json_of_span(span_of(model)), "stream", true,
                  "stream_options", "include_usage", true, "return_progress", true);
    if (!query || !(request->text ? put_completion : put_chat)(query, request, forced) ||
        !put_sampling(query, request) || !put_stops(query, request->stops) ||
        !put_format(query, request->format, !(left_out & BIT(FIELD_STRICT))) ||
        !put_reply_limit(query, request->max_tokens, left_out)) {
        json_decref(query);
        return NULL;
    }
    for (size_t i = 0; i < COUNT_OF(optional_fields); i++) {
        if (left_out & BIT(i) && field_value(query, i))
            json_object_del(query, optional_fields[i].name);
    }
    if (!json_object_get(query, "logprobs"))
        json_object_del(query, "top_logprobs");
    return query;
}

static bool is_name_byte(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_';
}

/* Whether the text after a name is that of `"name": 5` in a copy of the request, which some
 * servers add to any refusal. */
static bool is_echo(const char *after, const json_t *sent)
{
    size_t quotes = strspn(after, "\\\"'");
    if (quotes == 0 || after[quotes] != ':')
        return false;
    const char *value = after + quotes + 1;
    return strspn(value + strspn(value, " "), json_is_array(sent) ? "[" : "-0123456789{") > 0;
}

/* Where the refusal first has the field's name as a whole word; or null. */
static const char *find_mention(const char *refusal, const json_t *query, size_t field)
{
    const char *name = optional_fields[field].name;
    for (const char *at = refusal; (at = strcasestr(at, name)); at++) {
        const char *after = at + strlen(name);
        if ((at == refusal || !is_name_byte(at[-1])) && !is_name_byte(*after) &&
            !is_echo(after, field_value(query, field)))
            return at;
    }
    return NULL;
}

/* The user's token limit is never dropped, only renamed. */
static bool can_leave_out(const json_t *query, size_t field)
{
    const json_t *value = field_value(query, field);
    return value && !((BIT(field) & query_reply_limit()) && json_is_integer(value));
}

query_fields query_fields_to_drop(const json_t *query, const char *refusal, bool drop_extras)
{
    if (json_is_integer(json_object_get(query, "max_tokens")) &&
        find_mention(refusal, query, FIELD_MAX_COMPLETION_TOKENS))
        return BIT(FIELD_MAX_TOKENS);
    /* Of the user's settings only the first that is named is dropped, since a refusal may go on to
     * suggest another: "Unknown parameter: 'top_k'. Did you mean 'top_p'?" */
    query_fields sent = 0, named = 0, first_setting = 0;
    const char *first_mention = NULL;
    for (size_t i = 0; i < COUNT_OF(optional_fields); i++) {
        if (!can_leave_out(query, i))
            continue;
        sent |= BIT(i);
        const char *mention = find_mention(refusal, query, i);
        if (mention && !optional_fields[i].flag) {
            named |= BIT(i);
        } else if (mention && (!first_mention || mention < first_mention)) {
            first_mention = mention;
            first_setting = BIT(i);
        }
    }
    if (named || first_setting || !drop_extras)
        return named ? named : first_setting;
    if (sent & BIT(FIELD_RETURN_PROGRESS)) /* the only one that is not in OpenAI's API */
        return BIT(FIELD_RETURN_PROGRESS);
    return sent & (BIT(FIELD_LOGPROBS) | BIT(FIELD_STREAM_OPTIONS));
}

query_fields query_reply_limit(void)
{
    return BIT(FIELD_MAX_TOKENS) | BIT(FIELD_MAX_COMPLETION_TOKENS);
}

/* The settings of OpenAI's API are so widely known that a server may have rejected only the value.
 * The token limit is dropped only for the prompt that it did not fit with. */
query_fields query_unsupported(query_fields fields)
{
    if (fields & BIT(FIELD_MAX_COMPLETION_TOKENS))
        fields &= ~query_reply_limit();
    return fields & ~(BIT(FIELD_TEMPERATURE) | BIT(FIELD_TOP_P) | BIT(FIELD_PRESENCE_PENALTY) |
                      BIT(FIELD_FREQUENCY_PENALTY) | BIT(FIELD_STOP) | BIT(FIELD_EFFORT) |
                      BIT(FIELD_STRICT) | BIT(FIELD_RESPONSE_FORMAT));
}

static const char *flag_of_variable(const char *name)
{
    if (strcmp(name, "enable_thinking") == 0 || strcmp(name, "thinking") == 0)
        return "--reasoning";
    return strcmp(name, "reasoning_effort") == 0 ? "--reasoning-effort" : "--chat-template-kwargs";
}

static bool field_carries(const json_t *query, size_t field, const char *flag)
{
    json_t *value = field_value(query, field), *variable;
    if (field == FIELD_TEMPLATE_KWARGS) {
        const char *name;
        json_object_foreach(value, name, variable)
            if (strcmp(flag_of_variable(name), flag) == 0)
                return true;
        return false;
    }
    /* A budget of 0 is only one more way to say that reasoning is off. */
    return value && optional_fields[field].flag && strcmp(optional_fields[field].flag, flag) == 0 &&
           (strcmp(flag, "--reasoning-budget") != 0 || json_integer_value(value) > 0);
}

static bool carries_flag(const json_t *query, const char *flag)
{
    for (size_t i = 0; i < COUNT_OF(optional_fields); i++)
        if (field_carries(query, i, flag))
            return true;
    return false;
}

static bool is_first_of_flag(size_t field)
{
    const char *flag = optional_fields[field].flag;
    for (size_t i = 0; flag && i < field; i++)
        if (optional_fields[i].flag && strcmp(optional_fields[i].flag, flag) == 0)
            return false;
    return flag != NULL;
}

void query_list_flags(const json_t *query, const json_t *other, struct buffer *flags)
{
    for (size_t i = 0; i < COUNT_OF(optional_fields); i++) {
        const char *flag = optional_fields[i].flag;
        if (is_first_of_flag(i) && carries_flag(query, flag) && !carries_flag(other, flag))
            buffer_printf(flags, "%s%s", flags->size > 0 ? ", " : "", flag);
    }
}
