#include "engine/remote/overflow.h"

#include <ctype.h>
#include <stdint.h>
#include <stdlib.h>

#include "engine/base/common.h"

static const char *const overflow_phrases[] = {
    "context size",
    "context length",
    "context_length_exceeded",
    "context window",
    "maximum model length",
    "maximum prompt length",
    "maximum allowed length",
    "prompt is too long",
    "input is too long",
    "input token count",
    "reduce the length of the messages",
    "tokens + `max_new_tokens` must be",
    NULL,
};

/* The words that come just before each number, the most specific first. */
static const char *const before_context[] = {
    "\"n_ctx\":",                /* llama-server */
    "context size (",            /* llama-server, quoted by another server */
    "n_ctx: ",                   /* LM Studio */
    "context length is ",        /* OpenAI, vLLM, DeepSeek, OpenRouter */
    "model length of ",          /* vLLM */
    "context length of ",        /* SGLang */
    "context length (",          /* SGLang, Together */
    "allowed length (",          /* SGLang */
    "must be <= ",               /* TGI */
    "for model with ",           /* Mistral */
    "tokens > ",                 /* Anthropic */
    "tokens allowed (",          /* Gemini */
    "maximum prompt length is ", /* xAI */
    NULL,
};

static const char *const before_prompt[] = {
    "\"n_prompt_tokens\":", /* llama-server */
    "request (",            /* llama-server, quoted by another server */
    "n_keep: ",             /* LM Studio */
    "resulted in ",         /* OpenAI */
    "request has ",         /* vLLM */
    "contains at least ",   /* vLLM */
    "prompt (length ",      /* vLLM */
    "contains ",            /* vLLM, Mistral, xAI */
    "input (",              /* SGLang, Together */
    "input length (",       /* SGLang */
    "given: ",              /* TGI */
    "too long: ",           /* Anthropic */
    "token count (",        /* Gemini */
    "tokens (",             /* "you requested 9 tokens (5 in the messages, 4 in the completion)" */
    "tokens: ",             /* "a total of 9 tokens: 5 tokens from the input messages" */
    NULL,
};

static size_t number_after(const char *text, const char *const *phrases)
{
    for (; *phrases; phrases++) {
        const char *found = strcasestr(text, *phrases);
        if (!found)
            continue;
        char *end = NULL;
        long long number = strtoll(found + strlen(*phrases), &end, 10);
        bool grouped = *end == ',' && isdigit((unsigned char)end[1]);
        bool characters = strncmp(end, " char", strlen(" char")) == 0;
        if (number > 0 && number <= INT32_MAX && !grouped && !characters)
            return (size_t)number;
    }
    return 0;
}

bool overflow_read(const char *refusal, struct overflow *overflow)
{
    const char *const *sign = overflow_phrases;
    while (*sign && !strcasestr(refusal, *sign))
        sign++;
    if (!*sign)
        return false;
    *overflow = (struct overflow){
        .context = number_after(refusal, before_context),
        .prompt = number_after(refusal, before_prompt),
    };
    /* A prompt that fills the context exactly leaves no room for a reply. */
    if (overflow->context > 0 && overflow->prompt >= overflow->context)
        overflow->excess = size_max(overflow->prompt - overflow->context, 1);
    return true;
}
