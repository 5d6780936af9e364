/* A server's profile, damaged, as the chat's monitor receives and draws it. The input is a byte for
 * each of the monitor's choices, and then changes to the numbers of a sound export. */
#include "engine/profile/mirror.h"
#include "engine/profile/requests.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/constructed_profile.h"
#include "tests/support/constructed_token.h"
#include "tests/support/null_screen.h"

/* The index of a number in the export, and the bytes that replace it. */
struct change {
    uint8_t index[2], size, bytes[10];
};

enum {
    CHANGES_MAX = 64,
    EXPERTS = 40,
};

static struct buffer sound;

static void set_up(void)
{
    null_screen_open(NULL);
    struct profile *dense = constructed_profile_create();
    struct profile *profile = profile_create_with_experts(2, 2, EXPERTS);
    profile_publish(profile, profile_setup(dense));
    profile_set_ceilings(profile, (struct profile_ceilings){1 << 30, 1 << 30, 1 << 30, 1 << 30});
    profile_destroy(dense);
    constructed_token_add(profile, (struct constructed_token){0});
    constructed_profile_add_reply(profile);
    profile_count_prompt(profile, 300, 200);
    for (size_t i = 0; i < EXPERTS; i++) {
        profile_count_route(profile, PHASE_DECODE, 1 + i % 2, i * i % EXPERTS);
        profile_count_reply_token(profile, (struct profile_token){0.1, 100 * i, .first = i == 0});
    }
    profile_write_requests(profile, &(struct request_list){4, .count = 1, .running = {{.id = 7}}});
    profile_export(profile, &sound);
    profile_destroy(profile);
}

static size_t index_of(const struct change *change)
{
    return change->index[0] | (size_t)(change->index[1] & 0x1F) << 8;
}

static int compare_changes(const void *first, const void *second)
{
    return (int)index_of(first) - (int)index_of(second);
}

static void append_changed(struct buffer *out, const uint8_t *data, size_t size)
{
    struct change changes[CHANGES_MAX];
    size_t count = size_min(size / sizeof *changes, CHANGES_MAX), copied = 0;
    memcpy(changes, data, count * sizeof *changes);
    qsort(changes, count, sizeof *changes, compare_changes);
    for (size_t at = 0, index = 0, next = 0; next < count && at < sound.size; index++) {
        size_t start = at;
        while (sound.data[at++] & 0x80)
            continue;
        if (index < index_of(&changes[next]))
            continue;
        struct change *change = &changes[next++];
        size_t last = change->size % sizeof change->bytes;
        for (size_t i = 0; i < last; i++)
            change->bytes[i] |= 0x80;
        change->bytes[last] &= change->size == UINT8_MAX ? 0xFF : 0x7F;
        buffer_append(out, sound.data + copied, start - copied);
        buffer_append(out, change->bytes, last + 1);
        copied = at;
    }
    buffer_append(out, sound.data + copied, sound.size - copied);
}

static void draw(const struct profile *mirror, const uint8_t *choices)
{
    struct monitor *monitor = monitor_create(mirror);
    for (size_t i = CHOICE_COUNT; i-- > 0;) {
        const char *word = choice_kinds[i].words[choices[i] % VIEW_COUNT];
        require(!word || monitor_command(monitor, word, IGNORED_ERROR));
    }
    monitor_refresh(monitor, true, 1);
    null_screen_draw(monitor, 8 + choices[1] / 8, 20 + choices[2] / 2,
                     (enum monitor_form)(choices[0] / VIEW_COUNT % (FORM_ALONE + 1)));
    monitor_destroy(monitor);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < CHOICE_COUNT)
        return 0;
    if (sound.size == 0)
        set_up();
    SCOPED_BUFFER export = {0};
    append_changed(&export, data + CHOICE_COUNT, size - CHOICE_COUNT);
    struct profile *mirror = profile_mirror_create(buffer_span(&export), "host");
    if (!mirror)
        return 0;
    profile_mirror_begin(mirror);
    require(profile_mirror_update(mirror, buffer_span(&export)));
    draw(mirror, data);
    profile_mirror_end(mirror);
    profile_destroy(mirror);
    return 0;
}
