#include "app/session/shipped.h"

#include <stdio.h>
#include <sys/stat.h>

#include "app/options/option_value.h"
#include "engine/base/file.h"
#include "engine/base/text.h"

#define SCRIPTS(X) X(tour) X(llm) X(memory) X(code) X(haystack) X(languages)
#define SYSTEM_PROMPTS(X) X(concise) X(programmer) X(editor) X(tutor) X(reviewer) X(shell)

#define EMBED(name, path)                                               \
    __asm__(".pushsection .rodata\nshipped_" #name ":\n.incbin \"" path \
            "\"\n.byte 0\n.popsection");                                \
    extern const char shipped_##name[] __attribute__((visibility("hidden")));
#define EMBED_SCRIPT(name) EMBED(name, "prompts/" #name ".replay")
#define EMBED_SYSTEM_PROMPT(name) EMBED(name, "prompts/system/" #name ".txt")

SCRIPTS(EMBED_SCRIPT)
SYSTEM_PROMPTS(EMBED_SYSTEM_PROMPT)

#define SCRIPT_ROW(name) {SHIPPED_SCRIPT, #name, shipped_##name},
#define SYSTEM_PROMPT_ROW(name) {SHIPPED_SYSTEM_PROMPT, #name, shipped_##name},

static const struct {
    enum shipped_kind kind;
    const char *name, *text;
} shipped[] = {SCRIPTS(SCRIPT_ROW) SYSTEM_PROMPTS(SYSTEM_PROMPT_ROW)};

const char *shipped_name(enum shipped_kind kind, size_t index)
{
    for (size_t i = 0; i < COUNT_OF(shipped); i++) {
        if (shipped[i].kind == kind && index-- == 0)
            return shipped[i].name;
    }
    return NULL;
}

const char *shipped_text(enum shipped_kind kind, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(shipped); i++) {
        if (shipped[i].kind == kind && strcmp(shipped[i].name, name) == 0)
            return shipped[i].text;
    }
    return NULL;
}

static const char *without_settings(const char *text)
{
    return text && text_after(text, "---\n") ? strstr(text, "\n---\n") + strlen("\n---\n") : text;
}

const char *shipped_find(enum shipped_kind kind, const char *name)
{
    struct stat status;
    if (stat(name, &status) == 0 && !S_ISDIR(status.st_mode))
        return NULL;
    return without_settings(shipped_text(kind, name));
}

static bool read_system_prompt(const char *name, struct buffer *text, struct error *error)
{
    const char *prompt = shipped_find(SHIPPED_SYSTEM_PROMPT, name);
    if (!prompt)
        return file_read_message(name, text, error);
    buffer_append(text, prompt, strlen(prompt) - strlen("\n"));
    return !text->failed || FAIL_MEMORY(error);
}

bool shipped_join_system_prompt(const struct text_option *given, struct buffer *text,
                                struct error *error)
{
    return text_list_join(&given->files, read_system_prompt, "\n\n", text, error) &&
           text_list_join(&given->texts, NULL, "\n\n", text, error);
}

void shipped_print(enum shipped_kind kind)
{
    for (size_t i = 0; i < COUNT_OF(shipped); i++) {
        const char *summary = without_settings(shipped[i].text);
        summary += strspn(summary, "# ");
        if (shipped[i].kind == kind)
            printf("  %-12s%.*s\n", shipped[i].name, (int)strcspn(summary, "\n"), summary);
    }
}
