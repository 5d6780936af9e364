/* A file in an attached folder, read as text, as ignore rules, as git's config and as a question.
 */
#include <stdio.h>

#include "app/index/git_files.h"
#include "app/index/ignore.h"
#include "app/index/passages.h"
#include "app/index/query.h"
#include "app/index/text_file.h"
#include "app/index/words.h"
#include "engine/base/text.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/scratch.h"

/* The passages are the whole text, and know their lines. */
static void try_passages(struct span text, bool is_prose)
{
    struct passage_cutter cutter = {text, .is_prose = is_prose};
    size_t offset = 0, line = 1;
    for (struct passage passage; passage_next(&cutter, &passage);) {
        require(passage.text.data == text.data + offset && passage.line == line);
        require(passage.text.size > 0 && passage.text.size <= PASSAGE_BYTES_MAX);
        require(text_valid_length(passage.text) == passage.text.size);
        for (size_t end = offset + passage.text.size; offset < end; offset++)
            line += text.data[offset] == '\n';
    }
    require(offset == text.size);
}

static void try_words(struct span text)
{
    SCOPED_BUFFER words = {0};
    words_append(&words, text);
    require(!strpbrk(buffer_text(&words), "\"*:^()-+ABCDEFGHIJKLMNOPQRSTUVWXYZ"));
    struct query query = {0};
    require(query_build(&query, (const char *[QUERY_QUESTIONS]){text.data, text.data}));
}

/* The last rule wins. */
static void try_rules(const char *text)
{
    SCOPED(ignore_free) struct ignore_rules rules = {0};
    ignore_add_text(&rules, text, strlen("/r"));
    ignore_matches(&rules, "/r/a/b/a/b/a/b/a/b/c.o", false);
    ignore_add_text(&rules, "!a", strlen("/r"));
    require(!ignore_matches(&rules, "/r/a", true));
    SCOPED_BUFFER value = {0};
    git_config_find_excludes(text, &value);
    require(value.size <= strlen(text));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *path;
    if (!path) /* each call would keep a new copy */
        path = scratch_path("file");
    FILE *file = fopen(path, "wb");
    require(file && fwrite(data, 1, size, file) == size && fclose(file) == 0);
    SCOPED_BUFFER text = {0};
    text_file_read(path, &text, IGNORED_ERROR);
    require(text_valid_length(span_of(buffer_text(&text))) == text.size);
    try_passages(buffer_span(&text), true);
    try_passages(buffer_span(&text), false);
    try_words(buffer_span(&text));
    try_rules(buffer_text(&text));
    return 0;
}
