#include "engine/chat/quote_context.h"

#include "engine/base/reply_layout.h"

static bool is_among(char byte, const char *set)
{
    return byte != '\0' && strchr(set, byte);
}

/* Called when the run of equal bytes has ended. A code span ends with its line at the latest. */
static void end_run(struct quote_context *before)
{
    char byte = quote_context_last(before);
    bool in_block = before->fence_size >= 3;
    if (before->run == 0)
        return;
    if (!before->fence && (byte == '`' || (byte == '~' && before->run >= 3))) {
        before->fence = byte;
        before->fence_size = before->run;
    } else if (in_block ? byte == before->fence && before->run >= before->fence_size
                        : byte == '\n' || (byte == '`' && before->run == before->fence_size)) {
        before->fence = '\0';
    }
    before->run = 0;
}

void quote_context_add(struct quote_context *before, char byte)
{
    if (byte != quote_context_last(before))
        end_run(before);
    before->run++;
    memmove(before->recent, before->recent + 1, sizeof before->recent - 1);
    before->recent[3] = byte;
}

bool quote_context_just_opened(const struct quote_context *before)
{
    return is_among(quote_context_last(before), "`\"'") && is_among(before->recent[2], " \n(");
}

bool quote_context_mentions_marker(struct quote_context *before, char next)
{
    static const char *const openers[] = {"\"", "'", "(", "[", "*", "_", "“", "‘", "„", "«", "「"};
    bool ends_line = next == '\n' || next == '\r';
    end_run(before);
    if (before->fence || is_among(next, ".,;:!?)"))
        return true;
    if (quote_context_last(before) == ' ')
        return !ends_line || !is_among(before->recent[2], ".!?");
    for (size_t i = 0; i < COUNT_OF(openers); i++)
        if (span_ends_with((struct span){before->recent, sizeof before->recent}, openers[i]))
            return !ends_line;
    return false;
}

bool quote_context_is_quoting(const struct quote_context *before)
{
    struct quote_context ended = *before;
    end_run(&ended);
    return ended.fence || quote_context_just_opened(&ended);
}
