#include "ui/plain/listings.h"

#include <limits.h>

#include "engine/base/text.h"
#include "ui/tokens.h"

void listing_of_help(command_lister *commands, struct buffer *out)
{
    struct help_row row;
    for (size_t i = 0; help_row_at(commands, NULL, i, &row); i++) {
        if (row.term[0])
            buffer_printf(out, "%-*s  %s", HELP_TERM_WIDTH, row.term, row.meaning);
        buffer_append_text(out, "\n");
    }
}

void listing_of_matches(struct transcript *transcript, const char *pattern, struct buffer *out)
{
    struct transcript_format lines = {INT_MAX / 2, REASONING_UNFOLDED, .bare = true};
    transcript_lay_out(transcript, lines, 1);
    size_t found = 0;
    for (size_t index = 0;
         (index = transcript_find(transcript, span_of(pattern), index, 1)) != TRANSCRIPT_NONE;
         index++) {
        struct transcript_row row = transcript_row_at(transcript, index);
        enum entry_kind kind = transcript->entries[row.entry].kind;
        if (!entry_is_turn(kind) && kind != ENTRY_TOOL)
            continue;
        const char *line = row.rows->styled.text.data + rows_start(row.rows, row.index);
        buffer_printf(out, "%s: %.*s\n", entry_speaker(kind), (int)strcspn(line, "\n"), line);
        found++;
    }
    buffer_printf(out, "%zu line%s found.\n", found, plural(found));
}

static void list_token(const struct display_token *token, size_t index, struct buffer *out)
{
    struct choice_text text = tokens_describe(token->chosen);
    buffer_printf(out, "Token %zu, %s, %s", index + 1, text.quoted, text.percent);
    if (token->latency > 0)
        buffer_printf(out, ", %.1f ms", token->latency * 1e3);
    for (size_t i = 0; i < token->alternative_count; i++) {
        text = tokens_describe(token->alternatives[i]);
        buffer_printf(out, "%s %zu %s %s", i == 0 ? ". Alternatives:" : ",", i + 1, text.quoted,
                      text.percent);
    }
    buffer_append_text(out, ".\n");
}

void listing_of_tokens(const struct display_callbacks *callbacks, size_t entry, struct buffer *out)
{
    struct display_token token;
    size_t count = 0, uncertain = 0;
    for (; tokens_get(callbacks, entry, count, &token); count++) {
        if (tokens_is_uncertain(token.chosen)) {
            list_token(&token, count, out);
            uncertain++;
        }
    }
    if (count > 0)
        buffer_printf(out, "%zu of %zu tokens had a probability under 50%%.\n", uncertain, count);
}
