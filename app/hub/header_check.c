#include "app/hub/header_check.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "engine/gguf/gguf.h"
#include "engine/import/model_open.h"
#include "engine/model/shape.h"
#include "engine/tokenizer/tokenizer.h"

enum {
    FIRST_READ_BYTES = 1 << 20,
    HEADER_BYTES_MAX = 1 << 27, /* the largest vocabularies take about a tenth of this */
};

static bool check_metadata(const struct metadata *metadata, struct error *error)
{
    uint32_t part = 0;
    if (!metadata_get_u32(metadata, "split.no", &part, error))
        return false;
    if (part > 0)
        return true; /* only the first part has the model's settings */
    struct shape shape;
    struct tokenizer *tokenizer =
        shape_read(metadata, &shape, error) ? tokenizer_create(metadata, error) : NULL;
    bool ok = tokenizer != NULL;
    tokenizer_destroy(tokenizer);
    return ok;
}

static bool judge(struct header_check *check, struct span head, struct error *error)
{
    /* What is not GGUF at all may have been damaged on the way, which its hash will show. */
    if (memcmp(head.data, GGUF_MAGIC, size_min(head.size, strlen(GGUF_MAGIC))) != 0) {
        check->passed = true;
        return true;
    }
    bool is_short;
    struct model_file *file = model_file_open_head(head, &is_short, error);
    bool ok = file ? check_metadata(file->metadata, error) : is_short;
    check->passed = file ? ok : is_short && head.size >= HEADER_BYTES_MAX;
    model_file_close(file);
    return ok;
}

static bool try_size(struct header_check *check, int descriptor, size_t size, struct error *error)
{
    char *head = malloc(size);
    if (!head)
        return FAIL_MEMORY(error);
    ssize_t got = pread(descriptor, head, size, 0);
    bool ok = got >= 0 ? judge(check, (struct span){head, (size_t)got}, error)
                       : FAIL(error, "its header cannot be read: %s", strerror(errno));
    check->tried = size;
    free(head);
    return ok;
}

bool header_check_advance(struct header_check *check, int descriptor, uint64_t available,
                          bool is_pause, struct error *error)
{
    while (!check->passed && available > check->tried + (is_pause ? 0 : check->tried / 4)) {
        size_t size = size_min(available, size_max(2 * check->tried, FIRST_READ_BYTES));
        if (!try_size(check, descriptor, size, error))
            return false;
    }
    return true;
}
