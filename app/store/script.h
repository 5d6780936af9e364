/* The text of replay scripts, which vitro-replay(5) describes: reading it into steps, and writing
 * text so that it reads back the same. */
#pragma once

#include "engine/base/buffer.h"

enum step_kind {
    STEP_MESSAGE,
    STEP_COMMAND,
    STEP_EXPECT,
    STEP_EXPECT_NOT,
    STEP_EXPECT_TOOL,
    STEP_EXPECT_EQUAL,
    STEP_EXPECT_NUMBER,
    STEP_EXPECT_JSON,
    STEP_KIND_COUNT,
};

struct step {
    enum step_kind kind;
    size_t line;
    struct buffer text; /* the message, the whole command, or a check's argument */
};

static inline bool step_is_check(const struct step *step)
{
    return step->kind >= STEP_EXPECT;
}

/* A check's command, without the slash. */
const char *step_check_name(const struct step *step);

/* A zeroed script is empty. */
struct script {
    struct step *steps;
    size_t count, capacity;
};

/* Parses file_read_text's output. An error begins "NAME:LINE: ". Free the script even then. */
bool script_parse(struct script *script, const char *name, struct span text, struct error *error);
void script_free(struct script *script);

/* Append whole lines, for any text. `name` has its slash, and `argument` may be empty. */
void script_append_message(struct buffer *out, struct span message);
void script_append_command(struct buffer *out, const char *name, struct span argument);
