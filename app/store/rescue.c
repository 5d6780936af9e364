#include "app/store/rescue.h"

#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "app/base/write.h"
#include "app/store/chat_json.h"
#include "engine/base/env.h"

#define PREFIX "vitro-unsaved-"
#define SUFFIX ".json"

/* `path` is a template for mkstemps, which creates the file with mode 0600. */
static bool write_new_file(struct path *path, const struct buffer *text, struct error *error)
{
    if (text->failed)
        return FAIL_MEMORY(error);
    int file = mkstemps(path->text, strlen(SUFFIX));
    if (file < 0)
        return FAIL(error, "%s: %s", path->text, strerror(errno));
    bool written = (dprintf(file, "%s", buffer_text(text)) >= 0 && fsync(file) == 0) ||
                   FAIL(error, "%s: %s", path->text, strerror(errno));
    close(file);
    if (!written)
        unlink(path->text);
    return written;
}

static bool write_export(json_t *chats, struct path *path, struct error *error)
{
    const char *temporary = env_get("TMPDIR");
    SCOPED_BUFFER text = {0};
    write_json(&text, chat_json_file(json_incref(chats)), LAYOUT_ONE_LINE);
    return (path_in_user_data(path, "vitro/" PREFIX "XXXXXX" SUFFIX, error) &&
            write_new_file(path, &text, error)) ||
           (path_format(path, error, "%s/" PREFIX "XXXXXX" SUFFIX,
                        temporary ? temporary : P_tmpdir) &&
            write_new_file(path, &text, error));
}

static void remove_tokens(json_t *chats)
{
    for (size_t i = 0; i < json_array_size(chats); i++) {
        json_t *turns = json_object_get(json_array_get(chats, i), "turns");
        for (size_t j = 0; j < json_array_size(turns); j++)
            json_object_del(json_array_get(turns, j), "tokens");
    }
}

bool rescue_write(struct conversation *const *conversations, size_t count, struct path *path,
                  struct error *error)
{
    json_auto_t *chats = json_array();
    for (size_t i = 0; i < count; i++)
        chats = json_with_item(chats, chat_json_conversation(conversations[i]));
    bool written = write_export(chats, path, error);
    if (!written) {
        remove_tokens(chats);
        written = write_export(chats, path, error);
    }
    return written;
}

bool rescue_find(struct path *path)
{
    struct path pattern;
    glob_t files = {0};
    bool found = path_in_user_data(&pattern, "vitro/" PREFIX "*" SUFFIX, IGNORED_ERROR) &&
                 glob(pattern.text, GLOB_NOESCAPE, NULL, &files) == 0 &&
                 path_format(path, IGNORED_ERROR, "%s", files.gl_pathv[0]);
    globfree(&files);
    return found;
}
