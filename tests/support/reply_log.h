/* Records what a reply parser emits. */
#pragma once

#include "engine/base/buffer.h"
#include "engine/chat/reply_parser.h"

struct reply_log {
    struct buffer text;
    struct buffer kinds; /* a letter for each byte: answer, open, reasoning or close */
    struct reply_layout layout;
};

static inline void reply_log_add(void *context, enum delta_kind kind, struct span text)
{
    struct reply_log *log = context;
    reply_layout_add(&log->layout, kind, log->text.size, log->text.size + text.size);
    buffer_append(&log->text, text.data, text.size);
    for (size_t i = 0; i < text.size; i++)
        buffer_append(&log->kinds, &"orca"[kind], 1);
}

static inline struct reply_log reply_log_of(struct span text, size_t piece_size)
{
    struct reply_log log = {0};
    struct reply_parser parser = {.emit = reply_log_add, .context = &log};
    for (size_t at = 0, size; at < text.size; at += size) {
        size = size_min(piece_size, text.size - at);
        reply_parser_feed(&parser, TOKEN_NONE, (struct span){text.data + at, size});
    }
    reply_parser_finish(&parser);
    return log;
}

static inline bool reply_layouts_equal(struct reply_layout a, struct reply_layout b)
{
    return a.reasoning_start == b.reasoning_start && a.reasoning_end == b.reasoning_end &&
           a.answer_start == b.answer_start && a.reasoning_open == b.reasoning_open;
}

static inline void reply_log_free(struct reply_log *log)
{
    buffer_free(&log->text);
    buffer_free(&log->kinds);
    *log = (struct reply_log){0};
}
