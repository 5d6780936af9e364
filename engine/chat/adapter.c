#include "engine/chat/adapter.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "engine/base/thinking.h"

/* To see which messages a template keeps, it is given markers in place of their text: this prefix,
 * the message's index and a full stop. Those survive trimming, escaping and changes of case. */
#define MARKER_PREFIX "8642097531."

struct marker {
    char text[sizeof MARKER_PREFIX + sizeof "18446744073709551615."];
    bool awaited;
};

enum outcome {
    OUTCOME_COMPLETE,
    OUTCOME_INCOMPLETE,
    OUTCOME_REFUSED,
    OUTCOME_NO_MEMORY,
};

struct trial {
    enum outcome outcome;
    size_t missing; /* the first message that an incomplete prompt lacks */
};

static bool is_blank(const char *text)
{
    return text[strspn(text, " \t\r\n")] == '\0';
}

/* Appends each message's text and a NUL to `texts`, and its role to `folded`. Returns the count. */
static size_t fold_system(const struct template_input *input, struct message *folded,
                          struct buffer *texts)
{
    size_t count = 0, unfolded = 0;
    for (size_t i = 0; i < input->message_count; i++) {
        const struct message *message = &input->messages[i];
        enum template_role role = template_role_of(message->role);
        bool is_last = i + 1 == input->message_count;
        if (role == TEMPLATE_SYSTEM && !is_last)
            continue;
        bool takes_system = role == TEMPLATE_USER || role == TEMPLATE_SYSTEM;
        for (; takes_system && unfolded < i; unfolded++) {
            const struct message *earlier = &input->messages[unfolded];
            if (template_role_of(earlier->role) == TEMPLATE_SYSTEM && !is_blank(earlier->content))
                buffer_printf(texts, "%s\n\n", earlier->content);
        }
        buffer_append(texts, message->content, strlen(message->content) + 1);
        folded[count++].role = takes_system ? "user" : message->role;
    }
    return count;
}

static bool render_folded(const struct chat_template *parsed, struct template_input input,
                          struct rendering *rendering, struct error *error)
{
    struct buffer texts = {0};
    struct message *folded = calloc(input.message_count + 1, sizeof *folded);
    input.message_count = folded ? fold_system(&input, folded, &texts) : 0;
    input.messages = folded;
    rendering->text.failed = !folded || texts.failed;
    bool ok = !rendering->text.failed || FAIL_MEMORY(error);
    for (size_t i = 0, at = 0; ok && i < input.message_count; i++) {
        folded[i].content = texts.data + at;
        at += strlen(folded[i].content) + 1;
    }
    ok = ok && chat_template_render(parsed, &input, rendering, error);
    buffer_free(&texts);
    free(folded);
    return ok;
}

static bool render(const struct chat_template *parsed, const struct template_input *input,
                   bool fold, struct rendering *rendering, struct error *error)
{
    return fold ? render_folded(parsed, *input, rendering, error)
                : chat_template_render(parsed, input, rendering, error);
}

static struct trial find_markers(const struct buffer *prompt, struct marker *markers, size_t count)
{
    const char *at = buffer_text(prompt), *end = at + prompt->size;
    while ((at = memmem(at, (size_t)(end - at), MARKER_PREFIX, strlen(MARKER_PREFIX)))) {
        at += strlen(MARKER_PREFIX);
        size_t index = strtoul(at, NULL, 10);
        if (index < count)
            markers[index].awaited = false;
    }
    for (size_t i = 0; i < count; i++) {
        if (markers[i].awaited)
            return (struct trial){OUTCOME_INCOMPLETE, i};
    }
    return (struct trial){.outcome = OUTCOME_COMPLETE};
}

/* What the template does with a conversation of these roles. It may leave out a blank message. */
static struct trial try_roles(const struct chat_template *parsed, struct template_input input,
                              bool fold)
{
    size_t count = input.message_count;
    struct marker *markers = calloc(count + 1, sizeof *markers);
    struct message *marked = calloc(count + 1, sizeof *marked);
    struct rendering rendering = {0};
    struct trial trial = {.outcome = OUTCOME_NO_MEMORY};
    if (markers && marked) {
        for (size_t i = 0; i < count; i++) {
            const struct message *message = &input.messages[i];
            bool blank = is_blank(message->content);
            snprintf(markers[i].text, sizeof markers[i].text, MARKER_PREFIX "%zu.", i);
            markers[i].awaited = !blank && template_role_of(message->role) != TEMPLATE_OTHER_ROLE;
            marked[i] = (struct message){message->role, blank ? message->content : markers[i].text};
        }
        input.messages = marked;
        struct error ignored; /* the real conversation gives the user's error */
        if (render(parsed, &input, fold, &rendering, &ignored))
            trial = find_markers(&rendering.text, markers, count);
        else if (!rendering.text.failed)
            trial.outcome = OUTCOME_REFUSED;
    }
    rendering_free(&rendering);
    free(marked);
    free(markers);
    return trial;
}

/* The user comes first, since the other conversations hold that role too. */
static const struct probe {
    enum template_role role;
    size_t count;
    struct message messages[3];
} probes[] = {
    {TEMPLATE_USER, 1, {{"user", "a"}}},
    {TEMPLATE_ASSISTANT, 3, {{"user", "a"}, {"assistant", "b"}, {"user", "c"}}},
    {TEMPLATE_SYSTEM, 2, {{"system", "a"}, {"user", "b"}}},
};

static struct template_input probe_input(const struct template_adapter *adapter,
                                         const struct probe *probe)
{
    return (struct template_input){probe->messages, probe->count, span_of("<s>"), span_of("</s>"),
                                   .dialect = adapter->dialect};
}

/* False for lack of memory, as is the next. */
static bool probe_role(struct template_adapter *adapter, const struct probe *probe)
{
    struct template_input input = probe_input(adapter, probe);
    enum outcome outcome = try_roles(adapter->parsed, input, false).outcome;
    if (outcome == OUTCOME_COMPLETE || outcome == OUTCOME_NO_MEMORY)
        return outcome == OUTCOME_COMPLETE;
    input.dialect.typed_parts[probe->role] = true;
    outcome = try_roles(adapter->parsed, input, false).outcome;
    if (outcome == OUTCOME_COMPLETE) {
        adapter->dialect = input.dialect;
    } else if (outcome != OUTCOME_NO_MEMORY && probe->role == TEMPLATE_SYSTEM) {
        outcome = try_roles(adapter->parsed, probe_input(adapter, probe), true).outcome;
        adapter->lacks_system = outcome == OUTCOME_COMPLETE;
    }
    return outcome != OUTCOME_NO_MEMORY;
}

/* Some templates use the name for an earlier reply's reasoning, and must not find it defined. */
static bool probe_thinking(struct template_adapter *adapter, enum thinking thinking)
{
    struct template_input input = probe_input(adapter, &probes[0]);
    input.thinking = thinking;
    struct rendering without = {0}, with = {0};
    struct error ignored; /* a failure leaves the rendering empty */
    input.dialect.reads_thinking = false;
    chat_template_render(adapter->parsed, &input, &without, &ignored);
    input.dialect.reads_thinking = true;
    if (chat_template_render(adapter->parsed, &input, &with, &ignored))
        adapter->dialect.reads_thinking |=
            strcmp(buffer_text(&without.text), buffer_text(&with.text)) != 0;
    bool ok = !without.text.failed && !with.text.failed;
    rendering_free(&without);
    rendering_free(&with);
    return ok;
}

bool template_adapter_probe(struct template_adapter *adapter, const struct chat_template *parsed,
                            struct error *error)
{
    *adapter = (struct template_adapter){.parsed = parsed};
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(probes); i++)
        ok = probe_role(adapter, &probes[i]);
    return (ok && probe_thinking(adapter, THINKING_ON) && probe_thinking(adapter, THINKING_OFF)) ||
           FAIL_MEMORY(error);
}

bool rendering_opens_thinking(const struct rendering *rendering)
{
    const struct span mark = span_of(THINKING_OPEN);
    const char *text = buffer_text(&rendering->text);
    size_t end = rendering->text.size;
    while (end > 0 && isspace((unsigned char)text[end - 1]))
        end--;
    return end >= mark.size && memcmp(text + end - mark.size, mark.data, mark.size) == 0 &&
           rendering->trusted.data[end - 1];
}

static bool close_thinking(struct rendering *rendering, struct error *error)
{
    buffer_append_text(&rendering->text, "\n" THINKING_CLOSE "\n\n");
    while (rendering->trusted.size < rendering->text.size && !rendering->trusted.failed)
        buffer_append(&rendering->trusted, &(bool){true}, sizeof(bool));
    if (!rendering->text.failed && !rendering->trusted.failed)
        return true;
    rendering_free(rendering);
    return FAIL_MEMORY(error);
}

static bool has_system(const struct template_input *input)
{
    for (size_t i = 0; i < input->message_count; i++) {
        if (template_role_of(input->messages[i].role) == TEMPLATE_SYSTEM)
            return true;
    }
    return false;
}

/* What a template keeps can depend on a message's position, so each conversation is tried. */
bool template_adapter_render(const struct template_adapter *adapter,
                             const struct template_input *given, struct rendering *rendering,
                             struct error *error)
{
    struct template_input input = *given;
    input.dialect = adapter->dialect;
    struct trial trial = try_roles(adapter->parsed, input, false);
    bool fold = false;
    if (trial.outcome != OUTCOME_COMPLETE && trial.outcome != OUTCOME_NO_MEMORY &&
        has_system(&input)) {
        struct trial folded = try_roles(adapter->parsed, input, true);
        fold = adapter->lacks_system || folded.outcome == OUTCOME_COMPLETE ||
               folded.outcome == OUTCOME_NO_MEMORY;
        trial = fold ? folded : trial;
    }
    if (trial.outcome == OUTCOME_NO_MEMORY)
        return FAIL_MEMORY(error);
    if (!render(adapter->parsed, &input, fold, rendering, error))
        return false;
    if (input.thinking == THINKING_OFF && rendering_opens_thinking(rendering) &&
        !close_thinking(rendering, error))
        return false;
    return trial.outcome != OUTCOME_INCOMPLETE ||
           FAIL(error,
                "%s leaves message %zu (%s) out of the prompt; give a template that keeps it with "
                "--chat-template-file",
                chat_template_name(adapter->parsed), trial.missing + 1,
                input.messages[trial.missing].role);
}
