#include "app/chat/retrieval.h"

#include "app/chat/attach.h"

bool retrieval_make_question(struct question *question, const struct session *session UNUSED,
                             const char *const *paths, size_t path_count, const char *typed,
                             struct buffer *note UNUSED, struct error *error)
{
    for (size_t i = 0; i < path_count; i++)
        if (!attach_path(question, NULL, paths[i], error))
            return false;
    buffer_append_text(&question->text, typed);
    return !question->text.failed || FAIL_MEMORY(error);
}
