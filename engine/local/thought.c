#include "engine/local/thought.h"

#include <ctype.h>

#include "engine/base/thinking.h"

static void follow_byte(struct thought *thought, char byte)
{
    const char *mark = thought->state == THOUGHT_OPEN ? THINKING_CLOSE : THINKING_OPEN;
    if (byte == mark[thought->matched])
        thought->matched++;
    else if (thought->state == THOUGHT_OPEN)
        thought->matched = byte == mark[0];
    else if (thought->matched > 0 || !isspace((unsigned char)byte))
        thought->state = THOUGHT_OVER;
    if (mark[thought->matched] == '\0') {
        thought->state++;
        thought->matched = 0;
    }
}

void thought_follow(struct thought *thought, struct span piece)
{
    thought->tokens += thought->state == THOUGHT_OPEN;
    for (size_t i = 0; i < piece.size && thought->state != THOUGHT_OVER; i++)
        follow_byte(thought, piece.data[i]);
}
