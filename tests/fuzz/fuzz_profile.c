/* The input is up to four profiles or results of `vitro bench`, parted by form feeds, for `vitro
 * report` to show in each of its forms. After a leading NUL, it is changes to the counters that
 * `vitro top` reads. Whatever is shown must be text, with numbers that are finite. */
#include <stdio.h>
#include <stdlib.h>

#include "app/profile/perf_table.h"
#include "app/report/csv.h"
#include "app/report/layout.h"
#include "engine/base/text.h"
#include "engine/profile/block.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/constructed_profile.h"
#include "tests/support/scratch.h"

static const char *const names[] = {"p.0.json", "p.1.json", "<q>.json", "p.2.json"};
static char *paths[COUNT_OF(names)];

static bool holds(struct span text, const char *part)
{
    return memmem(text.data, text.size, part, strlen(part)) != NULL;
}

/* A name may spell anything, even by escapes, or by a carriage return that is dropped. */
static void check_shown(struct span shown, struct span input)
{
    require(text_valid_length(shown) == shown.size);
    for (size_t i = 0; i < shown.size; i++)
        require((unsigned char)shown.data[i] >= ' ' || strspn(&shown.data[i], "\n\t") > 0);
    if (!holds(input, "\\") && !holds(input, "\r"))
        require((holds(input, "nan") || !holds(shown, "nan")) &&
                (holds(input, "inf") || !holds(shown, "inf")));
}

static void show_document(const struct comparison *comparison, bool html, struct span input)
{
    struct document document = {.html = html};
    layout_report(&document, comparison);
    struct span shown = buffer_span(&document.out);
    require(!document.out.failed && !(html && (holds(shown, "<q") || holds(shown, "<script"))));
    check_shown(shown, input);
    document_free(&document);
}

static void show_csv(const struct comparison *comparison, struct span input)
{
    char *text;
    size_t size;
    FILE *usual = stdout;
    stdout = open_memstream(&text, &size);
    csv_print_report(comparison);
    fclose(stdout);
    stdout = usual;
    check_shown((struct span){text, size}, input);
    require(!strstr(text, "\n\"="));
    free(text);
}

static size_t write_files(struct span input)
{
    size_t count = 0;
    for (size_t at = 0; at <= input.size && count < COUNT_OF(paths); count++) {
        const char *end = memchr(input.data + at, '\f', input.size - at);
        size_t size = end ? (size_t)(end - input.data) - at : input.size - at;
        if (!paths[count])
            paths[count] = (char *)scratch_path(names[count]);
        remove(paths[count]); /* some file systems flush a file that is overwritten */
        FILE *file = fopen(paths[count], "we");
        require(file && fwrite(input.data + at, 1, size, file) == size && fclose(file) == 0);
        at += size + 1;
    }
    return count;
}

static void show_files(struct span input)
{
    struct comparison comparison = {0};
    struct error error;
    if (comparison_read(&comparison, paths, write_files(input), &error)) {
        show_document(&comparison, false, input);
        show_document(&comparison, true, input);
        show_csv(&comparison, input);
    }
    comparison_free(&comparison);
}

/* Each change is a word's place, in two bytes, and its new value. The ring of tokens is passed. */
static void show_block(struct span input)
{
    struct profile *profile = constructed_profile_create();
    constructed_profile_add_reply(profile);
    size_t head = offsetof(struct profile_block, tokens) / sizeof(counter) + 8;
    size_t words = head + 2 * tally_size(profile->shape) / sizeof(counter);
    uint16_t place;
    uint64_t value;
    for (size_t at = 1; at + sizeof place + sizeof value <= input.size;
         at += sizeof place + sizeof value) {
        memcpy(&place, input.data + at, sizeof place);
        memcpy(&value, input.data + at + sizeof place, sizeof value);
        size_t word = place % words;
        counter_write(word < head ? (counter *)profile->block + word
                                  : (counter *)profile->tally + (word - head),
                      value);
    }
    for (enum profile_extent extent = 0; extent <= PROFILE_WHOLE_RUN; extent++) {
        struct profile_file record = {.view = profile_view_take(profile, extent)};
        struct buffer table = {0};
        perf_table_append(&record, &table);
        check_shown(buffer_span(&table), (struct span){"nan inf", 7});
        buffer_free(&table);
        profile_file_free(&record);
    }
    profile_destroy(profile);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    (size > 0 && data[0] == '\0' ? show_block
                                 : show_files)((struct span){(const char *)data, size});
    return 0;
}
