#include "app/store/script.h"

#include <ctype.h>
#include <stdlib.h>

#include "app/store/lookalike.h"

#define FENCE "\"\"\""
#define BLANKS " \t"
#define BYTE_ORDER_MARK "\uFEFF"
#define VERSION_COMMAND "/version "
#define FORMAT_VERSION "1"

enum { STEPS_MAX = 100000 };

static const char *const check_commands[STEP_KIND_COUNT] = {[STEP_EXPECT] = "/expect",
                                                            [STEP_EXPECT_NOT] = "/expect-not",
                                                            [STEP_EXPECT_TOOL] = "/expect-tool",
                                                            [STEP_EXPECT_EQUAL] = "/expect-equal",
                                                            [STEP_EXPECT_NUMBER] = "/expect-number",
                                                            [STEP_EXPECT_JSON] = "/expect-json"};

const char *step_check_name(const struct step *step)
{
    return check_commands[step->kind] + strlen("/");
}

struct script_reader {
    struct span rest;
    size_t line;
};

static bool is_blank(char byte)
{
    return byte == ' ' || byte == '\t';
}

static struct span skip(struct span text, size_t count)
{
    return (struct span){text.data + count, text.size - count};
}

static struct span trim_start(struct span text)
{
    while (text.size > 0 && is_blank(text.data[0]))
        text = skip(text, 1);
    return text;
}

static struct span trim_end(struct span text)
{
    while (text.size > 0 && is_blank(text.data[text.size - 1]))
        text.size--;
    return text;
}

static bool begins_with(struct span text, const char *start)
{
    return span_starts_with(text, span_of(start));
}

/* Takes a line and its newline from `rest`, and returns the line. */
static struct span cut_line(struct span *rest)
{
    const char *newline = memchr(rest->data, '\n', rest->size);
    struct span line = {rest->data, newline ? (size_t)(newline - rest->data) : rest->size};
    *rest = skip(*rest, line.size + (newline != NULL));
    return line;
}

static struct span next_line(struct script_reader *reader)
{
    reader->line++;
    return trim_end(cut_line(&reader->rest));
}

/* A block has two escapes: a backslash before a lone fence, and "\$" after a line's final blanks.
 * Reading removes one escape of a run, so that any line can be written. */
static bool is_fence_behind_backslashes(struct span line)
{
    while (begins_with(line, "\\"))
        line = skip(line, 1);
    return span_equals(trim_start(line), FENCE);
}

static bool has_escaped_trailing_blank(struct span line)
{
    while (span_ends_with(line, "\\$"))
        line.size -= strlen("\\$");
    return trim_end(line).size < line.size;
}

static bool read_block(struct script_reader *reader, struct buffer *text, struct error *error)
{
    for (const char *separator = ""; reader->rest.size > 0; separator = "\n") {
        struct span line = next_line(reader);
        if (span_equals(trim_start(line), FENCE))
            return true;
        if (is_fence_behind_backslashes(line))
            line = skip(line, 1);
        else if (has_escaped_trailing_blank(line))
            line.size -= strlen("\\$");
        buffer_append_text(text, separator);
        buffer_append(text, line.data, line.size);
    }
    return FAIL(error, "this block is never closed; end it with " FENCE " on a line of its own");
}

static bool refuse_lookalike(struct error *error)
{
    return FAIL(
        error,
        "this looks like a check, but is not exactly /expect, or that with -not, -equal, -number, "
        "-json or -tool, and a space; retype it without hidden characters, or put \\ before it to "
        "send it");
}

/* An argument that is only a fence stands for the block that follows. */
static bool read_command(struct script_reader *reader, struct span line, struct step *step,
                         struct error *error)
{
    struct span name = {line.data, 0};
    while (name.size < line.size && !is_blank(line.data[name.size]))
        name.size++;
    struct span argument = trim_start(skip(line, name.size));
    step->kind = STEP_COMMAND;
    for (enum step_kind kind = STEP_EXPECT; kind < STEP_KIND_COUNT; kind++)
        if (span_equals(name, check_commands[kind]))
            step->kind = kind;
    if (step_is_check(step)) {
        argument = lookalike_trim_spaces(argument);
    } else if (lookalike_is_check(line)) {
        return refuse_lookalike(error);
    } else {
        buffer_append(&step->text, line.data, line.size - argument.size);
    }
    if (span_equals(argument, FENCE))
        return read_block(reader, &step->text, error);
    buffer_append(&step->text, argument.data, argument.size);
    return true;
}

/* In "\expect" the backslash escapes nothing, so it is a mistyped slash. */
static bool has_backslash_for_slash(struct span line)
{
    struct span name = {line.data, 1};
    while (name.size < line.size && isalpha((unsigned char)line.data[name.size]))
        name.size++;
    return lookalike_is_check(name);
}

static bool read_step(struct script_reader *reader, struct span line, struct step *step,
                      struct error *error)
{
    if (span_equals(line, FENCE))
        return read_block(reader, &step->text, error);
    if (begins_with(line, FENCE))
        return FAIL(error, "put " FENCE " on a line of its own, or \\ before it to send it");
    if (begins_with(line, "/"))
        return read_command(reader, line, step, error);
    bool escaped = begins_with(line, "\\");
    if (escaped ? has_backslash_for_slash(line) : lookalike_is_check(line))
        return refuse_lookalike(error);
    if (escaped)
        line = skip(line, 1);
    buffer_append(&step->text, line.data, line.size);
    return true;
}

static bool check_text(const struct step *step, struct error *error)
{
    const char *text = buffer_text(&step->text);
    if (step->text.failed)
        return FAIL_MEMORY(error);
    if (text[strspn(text, BLANKS "\n")] != '\0')
        return true;
    if (step->kind == STEP_EXPECT_TOOL)
        return FAIL(error, "usage: /expect-tool NAME [PATTERN]");
    if (step->kind > STEP_EXPECT_TOOL)
        return FAIL(error, "%s needs an argument", check_commands[step->kind]);
    return FAIL(error, "the %s is empty", step->kind == STEP_MESSAGE ? "message" : "pattern");
}

bool script_parse(struct script *script, const char *name, struct span text, struct error *error)
{
    for (struct script_reader reader = {.rest = text}; reader.rest.size > 0;) {
        struct span line = trim_start(next_line(&reader));
        while (begins_with(line, BYTE_ORDER_MARK)) /* where files were joined */
            line = trim_start(skip(line, strlen(BYTE_ORDER_MARK)));
        if (lookalike_skip_invisible(line).size == 0 || begins_with(line, "#"))
            continue;
        if (begins_with(line, VERSION_COMMAND)) {
            if (span_equals(trim_start(skip(line, strlen(VERSION_COMMAND))), FORMAT_VERSION))
                continue;
            return FAIL(error, "%s:%zu: this vitro reads scripts of version %s only", name,
                        reader.line, FORMAT_VERSION);
        }
        if (script->count == STEPS_MAX)
            return FAIL(error, "%s:%zu: a script may have %d messages and commands; split it", name,
                        reader.line, STEPS_MAX);
        struct step *steps =
            array_reserve(script->steps, &script->capacity, script->count + 1, sizeof *steps);
        if (!steps)
            return FAIL_MEMORY(error);
        script->steps = steps;
        struct step *step = &steps[script->count++];
        *step = (struct step){.kind = STEP_MESSAGE, .line = reader.line};
        if (!read_step(&reader, line, step, error) || !check_text(step, error))
            return FAIL_IN(error, "%s:%zu", name, step->line);
    }
    return true;
}

void script_free(struct script *script)
{
    for (size_t i = 0; i < script->count; i++)
        buffer_free(&script->steps[i].text);
    free(script->steps);
    *script = (struct script){0};
}

static bool needs_block(struct span text)
{
    return memchr(text.data, '\n', text.size) || lookalike_trim_spaces(text).size < text.size ||
           lookalike_skip_invisible(text).size < text.size || lookalike_is_check(text) ||
           span_equals(text, FENCE);
}

static void append_block(struct buffer *out, struct span text)
{
    buffer_append_text(out, FENCE "\n");
    for (bool more = true; more;) {
        more = memchr(text.data, '\n', text.size) != NULL;
        struct span line = cut_line(&text);
        buffer_append_text(out, is_fence_behind_backslashes(line) ? "\\" : "");
        buffer_append(out, line.data, line.size);
        buffer_append_text(out, has_escaped_trailing_blank(line) ? "\\$\n" : "\n");
    }
    buffer_append_text(out, FENCE "\n");
}

/* `escape` goes before a text of one line. */
static void append_text(struct buffer *out, const char *escape, struct span text)
{
    if (needs_block(text)) {
        append_block(out, text);
        return;
    }
    buffer_append_text(out, escape);
    buffer_append(out, text.data, text.size);
    buffer_append_text(out, "\n");
}

void script_append_message(struct buffer *out, struct span message)
{
    bool marked =
        begins_with(message, FENCE) || (message.size > 0 && strchr("#/\\", *message.data));
    append_text(out, marked ? "\\" : "", message);
}

void script_append_command(struct buffer *out, const char *name, struct span argument)
{
    buffer_printf(out, "%s%s", name, argument.size > 0 ? " " : "");
    append_text(out, "", argument);
}
