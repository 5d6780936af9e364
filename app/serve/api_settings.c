#include "app/serve/api_settings.h"

#include <float.h>
#include <stdio.h>

#include "app/serve/api_json.h"

/* Of two names for one flag, the later wins. */
static const struct {
    const char *name, *flag;
} numbers[] = {
    {"temperature", "--temp"},
    {"top_p", "--top-p"},
    {"top_k", "--top-k"},
    {"min_p", "--min-p"},
    {"presence_penalty", "--presence-penalty"},
    {"frequency_penalty", "--frequency-penalty"},
    {"repetition_penalty", "--repeat-penalty"},
    {"repeat_penalty", "--repeat-penalty"},
    {"repeat_last_n", "--repeat-last-n"},
    {"n_predict", "--n-predict"},
    {"max_tokens", "--n-predict"},
    {"max_completion_tokens", "--n-predict"},
    {"thinking_token_budget", "--reasoning-budget"},
    {"thinking_budget_tokens", "--reasoning-budget"},
};

/* From the APIs of OpenAI, llama-server and vLLM. A field is accepted only if it is null, false,
 * empty or its neutral value, which is given as JSON. */
static const struct {
    const char *name, *neutral;
} unsupported[] = {
    {"n", "1"},
    {"best_of", "1"},
    {"logit_bias", NULL},
    {"suffix", NULL},
    {"functions", NULL},
    {"function_call", "\"none\""},
    {"modalities", "[\"text\"]"},
    {"audio", NULL},
    {"moderation", NULL},
    {"verbosity", "\"medium\""},
    {"grammar", NULL},
    {"json_schema", NULL},
    {"lora", NULL},
    {"mirostat", "0"},
    {"typical_p", "1"},
    {"dynatemp_range", "0"},
    {"dry_multiplier", "0"},
    {"xtc_probability", "0"},
    {"top_n_sigma", "-1"},
    {"ignore_eos", NULL},
    {"min_tokens", "0"},
    {"stop_token_ids", NULL},
    {"allowed_token_ids", NULL},
    {"bad_words", NULL},
    {"use_beam_search", NULL},
    {"include_stop_str_in_output", NULL},
    {"truncate_prompt_tokens", NULL},
    {"chat_template", NULL},
    {"documents", NULL},
    {"guided_json", NULL},
    {"guided_regex", NULL},
    {"guided_choice", NULL},
    {"guided_grammar", NULL},
};

static bool is_neutral(const json_t *value, const char *neutral)
{
    if (!value || json_is_false(value))
        return true;
    if (!json_is_number(value) && !json_is_true(value) &&
        json_string_length(value) + json_array_size(value) + json_object_size(value) == 0)
        return true;
    json_auto_t *usual =
        neutral ? json_parse(span_of(neutral), JSON_DECODE_ANY, IGNORED_ERROR) : NULL;
    if (json_is_number(value) && json_is_number(usual))
        return json_number_value(value) == json_number_value(usual);
    return json_equal(value, usual);
}

bool api_settings_check_supported(const json_t *body, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(unsupported); i++) {
        const char *name = unsupported[i].name, *neutral = unsupported[i].neutral;
        if (!is_neutral(json_field(body, name), neutral))
            return FAIL(error, "%s: is not supported; leave it out%s%s", name,
                        neutral ? ", or give " : "", neutral ? neutral : "");
    }
    /* Even an empty object asks for a search. */
    return !json_field(body, "web_search_options") ||
           FAIL(error, "web_search_options: is not supported, since the server runs no tools");
}

static bool read_numbers(struct generation_settings *settings, const json_t *body,
                         struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        const json_t *value = json_field(body, numbers[i].name);
        if (!value)
            continue;
        char text[32];
        snprintf(text, sizeof text, "%.*g", DBL_DIG, json_number_value(value));
        if (!json_is_number(value))
            return FAIL(error, "%s: must be a number", numbers[i].name);
        if (!generation_set(settings, SOURCE_USER, numbers[i].flag, text, error))
            return FAIL_IN(error, "%s", numbers[i].name);
    }
    return true;
}

/* Without a seed from the request or the server's flags, each request draws its own. */
static bool read_seed(struct generation_settings *settings, const json_t *seed, struct error *error)
{
    if (seed && !json_is_integer(seed))
        return FAIL(error, "seed: must be a whole number that fits in 64 bits with its sign");
    bool is_fixed = option_source_of(&settings->sources, "--seed") != SOURCE_DEFAULT;
    if (seed ? json_integer_value(seed) == -1 : !is_fixed)
        settings->seed = option_random_seed();
    else if (seed)
        settings->seed = (uint64_t)json_integer_value(seed);
    return true;
}

static bool read_stops(struct generation_settings *settings, json_t *stop, struct error *error)
{
    if (is_neutral(stop, NULL))
        return true;
    json_auto_t *list = json_is_string(stop) ? json_pack("[O]", stop) : json_incref(stop);
    return list ? generation_read_stops(list, &settings->stops, error) : FAIL_MEMORY(error);
}

/* The request's variables are added to the server's. */
static bool read_kwargs(struct generation_settings *settings, json_t *given, struct error *error)
{
    if (!json_is_object(given))
        return FAIL(error, "must be an object");
    json_auto_t *merged = *settings->template_kwargs
                              ? json_parse(span_of(settings->template_kwargs), 0, error)
                              : json_object();
    SCOPED_BUFFER text = {0};
    if (json_object_update(merged, given) == 0)
        api_append_copy(&text, merged);
    if (!text.data || text.failed)
        return FAIL_MEMORY(error);
    return generation_set(settings, SOURCE_USER, "--chat-template-kwargs", text.data, error);
}

/* A request's own choice overrides --reasoning, whichever way it is spelled. */
static bool read_reasoning(struct generation_settings *settings, const json_t *body,
                           struct error *error)
{
    json_t *kwargs = json_field(body, "chat_template_kwargs");
    const char *effort = NULL;
    if (kwargs && !read_kwargs(settings, kwargs, error))
        return FAIL_IN(error, "chat_template_kwargs");
    if (!api_read_text(body, "reasoning_effort", &effort, error))
        return false;
    if (effort && !generation_set(settings, SOURCE_USER, "--reasoning-effort", effort, error))
        return FAIL_IN(error, "reasoning_effort");
    const json_t *enabled = json_field(kwargs, "enable_thinking");
    const char *type = json_text_field(json_field(body, "thinking"), "type"); /* DeepSeek's */
    if (json_is_false(enabled) || strcmp(type, "disabled") == 0 ||
        (effort && strcmp(settings->reasoning_effort, "none") == 0))
        settings->reasoning = THINKING_OFF;
    else if (json_is_true(enabled) || strcmp(type, "enabled") == 0)
        settings->reasoning = THINKING_ON;
    return true;
}

bool api_settings_read(struct generation_settings *settings, const json_t *body,
                       struct error *error)
{
    return read_numbers(settings, body, error) &&
           read_seed(settings, json_field(body, "seed"), error) &&
           read_stops(settings, json_field(body, "stop"), error) &&
           read_reasoning(settings, body, error);
}
