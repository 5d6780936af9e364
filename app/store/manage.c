#include "app/store/manage.h"

#include "app/store/saved_caches.h"

bool manage_rename(struct store *store, int64_t id, const char *title, struct error *error)
{
    if (text_is_blank(title))
        return FAIL(error, "a title cannot be empty");
    SCOPED(conversation_free) struct conversation named = {0};
    SCOPED_BUFFER line = {0};
    buffer_append_text(&named.title, title);
    conversation_append_title(&named, &line);
    database_begin(store, TRANSACTION_WRITE);
    database_require_memory(store, !named.title.failed && !line.failed);
    database_run(store, "UPDATE chats SET title = ? WHERE id = ?", "ti", buffer_text(&line), id);
    bool exists = database_run(store, "SELECT changes()", "") != 0;
    return database_end(store, error) && (exists || FAIL(error, "this chat has been deleted"));
}

bool manage_delete(struct store *store, const int64_t *ids, size_t count, struct error *error)
{
    if (!store_delete(store, ids, count, error))
        return false;
    for (size_t i = 0; i < count; i++)
        saved_cache_delete(ids[i]);
    return true;
}

bool manage_erase_traces(struct store *store, struct error *error)
{
    return database_erase_freed(store, error) ||
           FAIL_IN(error, "deleted, but traces may stay in the store until the next delete");
}
