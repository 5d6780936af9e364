/* One turn of a conversation, as a chat template sees it. */
#pragma once

/* What a template's enable_thinking is. */
enum thinking {
    THINKING_AUTO, /* undefined */
    THINKING_ON,
    THINKING_OFF,
};

struct message {
    const char *role;    /* "system", "user" or "assistant" */
    const char *content; /* UTF-8 */
};
