#include "app/profile/fields.h"

#include <assert.h>

#include "app/base/write.h"
#include "engine/base/json_file.h"
#include "engine/base/text.h"
#include "engine/bench/statistics.h"
#include "engine/profile/view.h"

/* Within these, no sum or quotient of a profile's numbers overflows. */
static const double REAL_MIN = 1e-12;
static const double REAL_MAX = 1e18;
static const uint64_t COUNT_MAX = (uint64_t)1 << 62;

#define NAMED(key, kind, member) PROFILE_FIELD(OWNER, key, kind, member, false)
#define OPTIONAL(kind, member) PROFILE_FIELD(OWNER, #member, kind, member, false)
#define REQUIRED(kind, member) PROFILE_FIELD(OWNER, #member, kind, member, true)

// clang-format off
#define OWNER struct run_origin
const struct profile_field origin_fields[] = {
    OPTIONAL(TEXT, vitro), OPTIONAL(TEXT, seed), OPTIONAL(TEXT, host),
    OPTIONAL(FLAG, launched), OPTIONAL(COUNT, rank), OPTIONAL(COUNT, size), {0},
};
#undef OWNER

#define OWNER struct profile_setup
const struct profile_field setup_fields[] = {
    OPTIONAL(TEXT, model), OPTIONAL(TEXT, server), NAMED("quant", TEXT, format),
    OPTIONAL(TEXT, cache_format), REQUIRED(TEXT, isa), OPTIONAL(TEXT, best_isa),
    OPTIONAL(COUNT, vector_bits), REQUIRED(COUNT, threads), OPTIONAL(COUNT, usable_cores),
    OPTIONAL(COUNT, layers), OPTIONAL(COUNT, context), OPTIONAL(COUNT, batch),
    OPTIONAL(FLAG, exact), OPTIONAL(COUNT, parameters), OPTIONAL(COUNT, weight_bytes),
    OPTIONAL(COUNT, scratch_bytes), NAMED("reserved_cache_bytes", COUNT, cache_bytes),
    OPTIONAL(TEXT, drafter), OPTIONAL(FLAG, lacks_drafter), OPTIONAL(TEXT, known_drafter),
    OPTIONAL(TEXT, cpu), OPTIONAL(TEXT, governor), OPTIONAL(COUNT, l1_bytes),
    OPTIONAL(COUNT, l2_bytes), OPTIONAL(COUNT, l3_bytes), OPTIONAL(COUNT, numa_nodes),
    OPTIONAL(TEXT, compiler), OPTIONAL(TEXT, flags), OPTIONAL(FLAG, unoptimized),
    OPTIONAL(FLAG, sanitized), OPTIONAL(FLAG, smt), OPTIONAL(FLAG, pinned), {0},
};
#undef OWNER

#define OWNER struct profile_ceilings
const struct profile_field ceilings_fields[] = {
    NAMED("memory_bytes_per_second", COUNT, memory_bytes),
    NAMED("cache_bytes_per_second", COUNT, cache_bytes),
    NAMED("integer_operations_per_second", COUNT, integer_operations),
    NAMED("float_operations_per_second", COUNT, float_operations), {0},
};
#undef OWNER

#define OWNER struct phase_summary
const struct profile_field phase_fields[] = {REQUIRED(COUNT, tokens), REQUIRED(REAL, seconds), {0}};
const struct profile_field metric_fields[] = {
    REQUIRED(REAL, activity_ratio), REQUIRED(REAL, average_active_threads),
    REQUIRED(REAL, affinity_stability), REQUIRED(REAL, speedup_perfect_threading),
    REQUIRED(REAL, speedup_perfect_balance), OPTIONAL(REAL, speedup_at_roof),
    OPTIONAL(COUNT, kernels_for_most_gain), OPTIONAL(REAL, tokens_per_second),
    OPTIONAL(REAL, kernel_seconds), OPTIONAL(REAL, blas_seconds), OPTIONAL(REAL, wait_seconds),
    OPTIONAL(REAL, rest_seconds), OPTIONAL(REAL, bytes_per_second),
    OPTIONAL(REAL, operations_per_second), {0},
};
#undef OWNER

#define OWNER struct kernel_row
const struct profile_field kernel_fields[] = {
    REQUIRED(REAL, seconds), OPTIONAL(REAL, share), OPTIONAL(REAL, cumulative_share),
    OPTIONAL(COUNT, calls), OPTIONAL(COUNT, items), OPTIONAL(COUNT, bytes),
    OPTIONAL(COUNT, operations), OPTIONAL(TEXT, format), OPTIONAL(TEXT, kernel),
    OPTIONAL(COUNT, vector_bits), OPTIONAL(FLAG, floats), OPTIONAL(REAL, least_seconds),
    OPTIONAL(REAL, most_seconds), OPTIONAL(REAL, deviation_seconds), OPTIONAL(REAL, wait_seconds),
    OPTIONAL(REAL, blas_seconds), OPTIONAL(COUNT, threads_used), OPTIONAL(REAL, bytes_per_second),
    OPTIONAL(REAL, operations_per_second), OPTIONAL(REAL, of_roof), {0},
};
#undef OWNER

#define OWNER struct thread_row
const struct profile_field thread_fields[] = {
    REQUIRED(REAL, work_seconds), REQUIRED(REAL, wait_seconds), OPTIONAL(REAL, spin_seconds),
    OPTIONAL(REAL, sleep_seconds), OPTIONAL(REAL, queued_seconds), OPTIONAL(COUNT, node),
    OPTIONAL(COUNT, migrations), OPTIONAL(COUNT, preemptions), OPTIONAL(REAL, finished_last), {0},
};
#undef OWNER

#define OWNER struct token_summary
const struct profile_field token_fields[] = {
    OPTIONAL(COUNT, replies), OPTIONAL(COUNT, prompt_tokens), OPTIONAL(COUNT, reused_tokens),
    OPTIONAL(COUNT, reply_tokens), OPTIONAL(REAL, first_token_seconds), OPTIONAL(COUNT, drafted),
    OPTIONAL(COUNT, accepted), OPTIONAL(REAL, drafting_gain), OPTIONAL(COUNT, cache_bytes), {0},
};
#undef OWNER

#define OWNER struct latency
const struct profile_field latency_fields[] = {
    OPTIONAL(COUNT, tokens), OPTIONAL(COUNT, least_depth), OPTIONAL(COUNT, most_depth),
    OPTIONAL(REAL, median), OPTIONAL(REAL, p99), {0},
};
#undef OWNER

#define OWNER struct system_summary
const struct profile_field system_fields[] = {
    OPTIONAL(REAL, throttled_seconds), OPTIONAL(REAL, steal_share), OPTIONAL(COUNT, major_faults),
    OPTIONAL(COUNT, swap_ins), OPTIONAL(REAL, sampled_seconds), OPTIONAL(REAL, other_cpus),
    OPTIONAL(REAL, stream_rate), OPTIONAL(REAL, calm_stream_rate), OPTIONAL(COUNT, calm_other_cpus),
    {0},
};
#undef OWNER

#define OWNER struct measurement
const struct profile_field noise_fields[] = {
    NAMED("decode_error", REAL, error), NAMED("decode_blocks", COUNT, samples),
    NAMED("unix_time_ms", COUNT, time_ms), {0},
};
#undef OWNER
// clang-format on

static_assert(COUNT_OF(setup_fields) + COUNT_OF(origin_fields) <= 64,
              "a uint64_t has a bit for each setting");

static json_t *value_of(enum field_kind kind, const void *member)
{
    if (kind == FIELD_TEXT)
        return json_of_text(member);
    if (kind == FIELD_REAL)
        return json_real(*(const double *)member);
    uint64_t count = *(const uint64_t *)member;
    return kind == FIELD_FLAG ? json_boolean(count) : json_integer((json_int_t)count);
}

json_t *fields_add(json_t *object, const struct profile_field *fields, const void *from)
{
    for (const struct profile_field *field = fields; field->key; field++)
        object = json_with_member(object, field->key,
                                  value_of(field->kind, (const char *)from + field->offset));
    return object;
}

static bool read_text(const json_t *value, char *to, size_t size)
{
    if (!json_is_string(value))
        return false;
    struct span text = json_span(value);
    text.size = size_min(text.size, size - 1);
    text.size = text_valid_length(text);
    memcpy(to, text.data, text.size);
    to[text.size] = '\0';
    return true;
}

static bool read_value(const json_t *value, const struct profile_field *field, void *member)
{
    if (field->kind == FIELD_TEXT)
        return read_text(value, member, field->size);
    if (field->kind == FIELD_COUNT)
        return json_whole(value, COUNT_MAX, member);
    if (field->kind == FIELD_FLAG) {
        *(uint64_t *)member = json_is_true(value);
        return json_is_boolean(value);
    }
    double real = json_number_value(value);
    *(double *)member = real < REAL_MIN ? 0 : real;
    return json_is_number(value) && real >= 0 && real <= REAL_MAX;
}

bool fields_read(const json_t *object, const struct profile_field *fields, void *to,
                 struct error *error)
{
    static const char *const expected[] = {
        [FIELD_TEXT] = "text",
        [FIELD_COUNT] = "a whole number from 0 to 2^62",
        [FIELD_FLAG] = "true or false",
        [FIELD_REAL] = "a number from 0 to 1e18",
    };
    if (object && !json_is_object(object))
        return FAIL(error, "it should be an object");
    for (const struct profile_field *field = fields; field->key; field++) {
        const json_t *value = json_field(object, field->key);
        if (!value && field->required)
            return FAIL(error, "%s is missing", field->key);
        if (value && !read_value(value, field, (char *)to + field->offset))
            return FAIL(error, "%s should be %s", field->key, expected[field->kind]);
    }
    return true;
}

bool fields_read_real(const json_t *object, const char *key, double *to, struct error *error)
{
    return fields_read(
        object, (const struct profile_field[]){{.key = key, .kind = FIELD_REAL}, {0}}, to, error);
}
