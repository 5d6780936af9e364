/* Answers one request, from its messages to its last event. */
#pragma once

#include "engine/engine.h"
#include "engine/runner.h"
#include "engine/text/prompt.h"

struct replier {
    struct runner *runner;
    struct tokenizer *tokenizer;
    struct chat_format *format; /* null if only text is continued */
    struct tokens prompt;
    void (*emit)(void *context, const struct engine_event *event);
    void *context;
};

/* The request's id is `cancel->request`. */
void reply_run(struct replier *replier, const struct engine_request *request,
               const struct cancel *cancel);
