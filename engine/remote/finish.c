#include "engine/remote/finish.h"

#include <stdio.h>
#include <strings.h>

#include "engine/base/common.h"

enum {
    CONTEXT_SLACK = 8,   /* servers stop a few tokens before the end of the context */
    ESTIMATE_SLACK = 16, /* for tokens that have no text, such as the marks around reasoning */
};

enum server_finish server_finish_of(const char *name)
{
    static const struct {
        const char *name;
        enum server_finish reason;
    } reasons[] = {
        {"", SERVER_FINISH_NONE},
        {"stop", SERVER_FINISH_STOP},
        {"eos", SERVER_FINISH_STOP},           /* Together */
        {"eos_token", SERVER_FINISH_STOP},     /* TGI */
        {"stop_sequence", SERVER_FINISH_STOP}, /* TGI, and gateways to Anthropic */
        {"end_turn", SERVER_FINISH_STOP},
        {"length", SERVER_FINISH_LENGTH},
        {"max_tokens", SERVER_FINISH_LENGTH},
        {"model_length", SERVER_FINISH_CONTEXT}, /* Mistral */
        {"model_context_window_exceeded", SERVER_FINISH_CONTEXT},
        {"content_filter", SERVER_FINISH_FILTERED},
        {"refusal", SERVER_FINISH_REFUSAL},
        {"tool_calls", SERVER_FINISH_TOOL_CALL},
        {"tool_use", SERVER_FINISH_TOOL_CALL},
        {"function_call", SERVER_FINISH_TOOL_CALL},
        {"abort", SERVER_FINISH_ABORTED},
        {"error", SERVER_FINISH_ABORTED},
        {"insufficient_system_resource", SERVER_FINISH_ABORTED}, /* DeepSeek */
    };
    for (size_t i = 0; i < COUNT_OF(reasons); i++) {
        if (strcasecmp(name, reasons[i].name) == 0)
            return reasons[i].reason;
    }
    return SERVER_FINISH_UNKNOWN;
}

const char *finish_failure(enum server_finish reason)
{
    static const char *const messages[] = {
        [SERVER_FINISH_FILTERED] = "the server's content filter stopped the reply",
        [SERVER_FINISH_REFUSAL] = "the model refused to answer",
        [SERVER_FINISH_TOOL_CALL] = "the model called a tool, and vitro has none to run",
        [SERVER_FINISH_NOT_TEXT] = "the reply has a part that is not text, which vitro cannot show",
        [SERVER_FINISH_ABORTED] = "the server gave up on the reply",
        [SERVER_FINISH_UNKNOWN] = "the server ended the reply for an unknown reason",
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
