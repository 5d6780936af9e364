/* From the body of a POST to what the engine is asked. */
#pragma once

#include "app/options/options.h"
#include "app/serve/api_constraints.h"
#include "app/serve/api_json.h"
#include "app/serve/serve_limits.h"

/* What the server offers. It does not change while the server runs. */
struct api_model {
    const struct engine *engine;
    const char *name;
    const struct generation_settings *settings; /* the defaults for a request's fields */
    const char *system;                         /* likewise; may be empty */
    bool has_template;
};

/* Set `is_chat` and zero the rest. It points into itself, so it must not move. */
struct api_request {
    bool is_chat;
    bool streams, streams_usage, streams_progress;
    struct engine_request common; /* all but the prompt of a completion */

    /* One for each choice of the reply. A chat has one, which is empty. */
    struct api_prompt {
        bool is_ids;
        struct buffer data; /* a text, or an array of int32_t */
    } prompts[SERVE_PROMPTS_MAX];
    size_t prompt_count;

    struct generation_settings settings;
    struct message_list messages;
    struct buffer prefix; /* an assistant's message that is to be continued */
    struct api_constraints constraints;
};

/* Reads a body, and checks it as far as can be done without running the model. That may take a
 * second, and any thread may do it. The request is to be freed even if this fails. */
bool api_request_read(struct api_request *request, struct span body, const struct api_model *model,
                      struct api_error *error);
void api_request_free(struct api_request *request);

/* What the engine is asked for one choice. It points into the request. */
struct engine_request api_request_choice(const struct api_request *request, size_t index);
