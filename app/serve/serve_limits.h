/* What a client may ask of the server. vitro-serve(1) states each of these. */
#pragma once

enum {
    SERVE_CONNECTIONS_MAX = 384,
    SERVE_HEAD_BYTES_MAX = 32 * 1024,
    SERVE_BODY_BYTES_MAX = 4 * 1000 * 1000,
    SERVE_REPLY_BYTES_MAX = 64 * 1000 * 1000, /* held for one request, and not yet sent */
    SERVE_TIMEOUT_SECONDS = 60, /* to send a whole request, or to read any of a reply */

    SERVE_PROMPTS_MAX = 64, /* in one request */
    SERVE_MESSAGES_MAX = 4096,
    SERVE_TOOLS_MAX = 128,

    /* The engine's thread tokenizes and compiles between two batches, while every stream waits.
     * Megabytes of spaces can fit in a context, so a prompt's bytes have a limit of their own. */
    SERVE_FREE_TEXT_BYTES = 256 * 1000,
    SERVE_BYTES_PER_TOKEN_MAX = 12, /* past those */
    SERVE_SCHEMA_BYTES_MAX = 256 * 1000,
    SERVE_SCHEMA_STEPS_MAX = 20 * 1000 * 1000, /* for a request's format and tools together */
    SERVE_BRANCHES_MAX = 256, /* parallel parses of a reply; each slows every token's mask */
};
