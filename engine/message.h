/* One turn of a conversation, as a chat template sees it. */
#pragma once

struct message {
    const char *role;    /* "system", "user" or "assistant" */
    const char *content; /* UTF-8 */
};
