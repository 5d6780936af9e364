#include "engine/remote/finish.h"

#include <stdio.h>
#include <strings.h>

#include "engine/base/common.h"

enum {
    CONTEXT_SLACK = 8,   /* servers stop a few tokens before the end of the context */
    ESTIMATE_SLACK = 16, /* for tokens that have no text, such as the marks around reasoning */
};

enum finish_reason finish_reason_of(const char *name)
{
    static const struct {
        const char *name;
        enum finish_reason reason;
    } reasons[] = {
        {"", FINISH_NONE},
        {"stop", FINISH_STOP},
        {"eos", FINISH_STOP},           /* Together */
        {"eos_token", FINISH_STOP},     /* TGI */
        {"stop_sequence", FINISH_STOP}, /* TGI, and gateways to Anthropic */
        {"end_turn", FINISH_STOP},
        {"length", FINISH_LENGTH},
        {"max_tokens", FINISH_LENGTH},
        {"model_length", FINISH_CONTEXT}, /* Mistral */
        {"model_context_window_exceeded", FINISH_CONTEXT},
        {"content_filter", FINISH_FILTERED},
        {"refusal", FINISH_REFUSAL},
        {"tool_calls", FINISH_TOOL_CALL},
        {"tool_use", FINISH_TOOL_CALL},
        {"function_call", FINISH_TOOL_CALL},
        {"abort", FINISH_ABORTED},
        {"error", FINISH_ABORTED},
        {"insufficient_system_resource", FINISH_ABORTED}, /* DeepSeek */
    };
    for (size_t i = 0; i < COUNT_OF(reasons); i++) {
        if (strcasecmp(name, reasons[i].name) == 0)
            return reasons[i].reason;
    }
    return FINISH_UNKNOWN;
}

const char *finish_failure(enum finish_reason reason)
{
    static const char *const messages[] = {
        [FINISH_FILTERED] = "the server's content filter stopped the reply",
        [FINISH_REFUSAL] = "the model refused to answer",
        [FINISH_TOOL_CALL] = "the model called a tool, and vitro has none to run",
        [FINISH_NOT_TEXT] = "the reply has a part that is not text, which vitro cannot show",
        [FINISH_ABORTED] = "the server gave up on the reply",
        [FINISH_UNKNOWN] = "the server ended the reply for an unknown reason",
    };
    return messages[reason];
}

static bool reached_max_tokens(const struct finish_counts *counts)
{
    size_t at_most = counts->reply > 0 ? counts->reply : counts->estimate * 3 / 2 + ESTIMATE_SLACK;
    return counts->max_tokens >= 0 && at_most >= (uint64_t)counts->max_tokens;
}

enum engine_stop finish_limit(const struct finish_counts *counts, struct error *error)
{
    if (reached_max_tokens(counts))
        return STOP_MAX_TOKENS;
    size_t reply = counts->reply > 0 ? counts->reply : counts->estimate;
    if (counts->context > 0 && counts->prompt + reply + CONTEXT_SLACK >= counts->context)
        return STOP_CONTEXT_FULL;
    char size[48] = "";
    if (counts->reply > 0)
        snprintf(size, sizeof size, " of %zu tokens", counts->reply);
    bool has_room = counts->context > 0 && counts->prompt > 0;
    error_set(error, "the server ended the reply at its own limit%s%s%s", size,
              has_room ? "" : ", or at the end of its context",
              counts->max_tokens < 0 ? "; -n asks for more" : ", short of -n");
    return STOP_SERVER_LIMIT;
}
