#include "ui/tokens.h"

#include <stdio.h>

#include "ui/transcript.h"

bool tokens_get(const struct display_callbacks *callbacks, size_t entry, size_t index,
                struct display_token *token)
{
    return entry != TRANSCRIPT_NONE && callbacks->get_token &&
           callbacks->get_token(callbacks->context, entry, index, token);
}

bool tokens_is_uncertain(struct display_choice choice)
{
    return choice.probability >= 0 && choice.probability < 0.5;
}

struct choice_text tokens_describe(struct display_choice choice)
{
    struct choice_text text = {"\"", "unknown"};
    char *end = text.quoted + 1;
    for (const char *byte = choice.text; *byte; byte++)
        end = *byte == '\n'   ? stpcpy(end, "\\n")
              : *byte == '\t' ? stpcpy(end, "\\t")
                              : mempcpy(end, byte, 1);
    *end = '"';
    if (choice.probability >= 0)
        snprintf(text.percent, sizeof text.percent, "%.1f%%", choice.probability * 100);
    return text;
}
