/* A script's messages and commands as they are played for one case, whose values stay text. */
#pragma once

#include "app/cases/cases.h"
#include "app/store/script.h"

enum line_kind {
    LINE_MESSAGE,
    LINE_COMMAND,
    LINE_SYSTEM_PROMPT, /* a /system with values, whose text is literal even if it is "off" */
    LINE_OPTIONS,       /* /choose */
};

struct played_line {
    enum line_kind kind;
    struct buffer text; /* for /choose, a JSON array */
};

bool step_is_choice(const struct step *step);
bool step_asks_model(const struct step *step);

/* Fills a zeroed line, whose text must be freed even if this fails. `folder` is the script's. */
bool line_prepare(struct played_line *line, const struct step *step, struct test_case row,
                  const char *folder, struct error *error);

static inline void line_free(struct played_line *line)
{
    buffer_free(&line->text);
}
