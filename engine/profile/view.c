#include "engine/profile/view.h"

#include <math.h>
#include <stdlib.h>

#include "engine/base/common.h"

static const double MOST_OF_THE_GAIN = 0.8;

/* A ceiling is beaten by a rate this many times as high, sustained for this long. */
static const double BEATING_FACTOR = 1.1;
static const double BEATING_SECONDS = 0.05;

struct profile_view *profile_view_create(size_t threads, size_t layers)
{
    struct profile_view *view = calloc(1, sizeof *view);
    if (!view)
        return NULL;
    view->setup.threads = threads;
    view->setup.layers = layers;
    for (enum profile_phase phase = 0; phase < PHASE_COUNT; phase++) {
        view->phases[phase].thread_count = threads;
        view->threads[phase] = calloc(size_max(threads, 1), sizeof(struct thread_row));
        view->layers[phase] = calloc(layers + 1, sizeof(struct layer_row));
        if (!view->threads[phase] || !view->layers[phase]) {
            profile_view_destroy(view);
            return NULL;
        }
    }
    return view;
}

void profile_view_destroy(struct profile_view *view)
{
    for (enum profile_phase phase = 0; view && phase < PHASE_COUNT; phase++) {
        free(view->threads[phase]);
        free(view->layers[phase]);
    }
    free(view);
}

double profile_bandwidth(const struct profile_view *view)
{
    return (double)(view->fits_in_cache ? view->ceilings.cache_bytes : view->ceilings.memory_bytes);
}

/* The denominator of rates. Work time alone would overstate them whenever a thread is idle. */
static double wall_seconds(const struct kernel_row *row)
{
    return row->seconds + row->wait_seconds;
}

static double of_peak(const struct kernel_row *row, const struct profile_ceilings *ceilings)
{
    return ratio(row->operations_per_second,
                 (double)(row->floats ? ceilings->float_operations : ceilings->integer_operations));
}

static void place_under_roof(struct kernel_row *row, const struct profile_view *view)
{
    double reading = ratio(row->bytes_per_second, profile_bandwidth(view));
    double computing = of_peak(row, &view->ceilings);
    row->of_roof = computing > 0 ? fmax(reading, computing) : 0;
    row->roof = computing <= 0         ? ROOF_NONE
                : computing >= reading ? ROOF_COMPUTE
                : view->fits_in_cache  ? ROOF_CACHE
                                       : ROOF_MEMORY;
}

static void add_to_category(struct phase_summary *summary, const struct kernel_row *row)
{
    if (strcmp(row->name, PROFILE_WAIT) == 0) {
        summary->wait_seconds += row->seconds;
    } else if (row->op == OP_COUNT || !*profile_op_kernel(row->op)) {
        summary->rest_seconds += row->seconds;
    } else {
        summary->kernel_seconds += row->seconds - row->blas_seconds;
        summary->blas_seconds += row->blas_seconds;
    }
}

static int largest_first(const void *left, const void *right)
{
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a < b) - (a > b);
}

static void derive_roof_gain(struct phase_summary *summary)
{
    double gains[PROFILE_ROW_MAX];
    size_t count = 0;
    double total = 0;
    for (size_t i = 0; i < summary->row_count; i++) {
        const struct kernel_row *row = &summary->rows[i];
        if (row->roof != ROOF_NONE)
            total += gains[count++] = fmax(row->seconds - row->of_roof * wall_seconds(row), 0);
    }
    summary->speedup_at_roof = count ? ratio(summary->seconds, summary->seconds - total) : 0;
    qsort(gains, count, sizeof gains[0], largest_first);
    size_t needed = 0;
    for (double left = total * MOST_OF_THE_GAIN; left > 0 && needed < count; needed++)
        left -= gains[needed];
    summary->kernels_for_most_gain = needed;
}

static void derive_phase(struct phase_summary *summary, const struct profile_view *view)
{
    double covered = 0;
    double bytes = 0;
    double operations = 0;
    summary->kernel_seconds = summary->blas_seconds = summary->rest_seconds = 0;
    summary->wait_seconds = summary->row_count ? 0 : summary->seconds;
    for (struct kernel_row *row = summary->rows; row < kernel_rows_end(summary); row++) {
        row->share = ratio(row->seconds, summary->seconds);
        row->cumulative_share = covered += row->share;
        row->bytes_per_second = ratio((double)row->bytes, wall_seconds(row));
        row->operations_per_second = ratio((double)row->operations, wall_seconds(row));
        row->intensity = ratio((double)row->operations, (double)row->bytes);
        place_under_roof(row, view);
        add_to_category(summary, row);
        bytes += (double)row->bytes;
        operations += (double)row->operations;
    }
    summary->tokens_per_second = ratio((double)summary->tokens, summary->seconds);
    summary->bytes_per_second = ratio(bytes, summary->seconds);
    summary->operations_per_second = ratio(operations, summary->seconds);
    derive_roof_gain(summary);
}

bool profile_reads_weights(const struct kernel_row *row)
{
    return row->op != OP_COUNT && row->op != OP_DRAFT &&
           strcmp(profile_op_kernel(row->op), "multiply") == 0;
}

/* Whether a kernel that reads weights exceeds a measured ceiling. For bandwidth, it assumes that
 * the CPU caches hold as much of each token's weights as they have room for. */
static bool beats_ceilings(const struct profile_view *view, enum profile_phase phase)
{
    const struct phase_summary *summary = &view->phases[phase];
    double uncached =
        -(double)summary->tokens * (double)(view->setup.l2_bytes + view->setup.l3_bytes);
    double seconds = 0;
    for (const struct kernel_row *row = summary->rows; row < kernel_rows_end(summary); row++) {
        if (!profile_reads_weights(row))
            continue;
        if (wall_seconds(row) >= BEATING_SECONDS && of_peak(row, &view->ceilings) > BEATING_FACTOR)
            return true;
        uncached += (double)row->bytes;
        seconds += wall_seconds(row);
    }
    return phase == PHASE_DECODE && seconds >= BEATING_SECONDS &&
           ratio(uncached / seconds, (double)view->ceilings.memory_bytes) > BEATING_FACTOR;
}

void profile_view_derive(struct profile_view *view)
{
    const struct profile_setup *setup = &view->setup;
    view->fits_in_cache = setup->weight_bytes > 0 &&
                          setup->weight_bytes <= size_max(setup->l2_bytes, setup->l3_bytes);
    view->profiled_seconds = 0;
    for (enum profile_phase phase = 0; phase < PHASE_COUNT; phase++) {
        derive_phase(&view->phases[phase], view);
        view->profiled_seconds += view->phases[phase].seconds;
    }
    view->beats_ceilings =
        beats_ceilings(view, PHASE_PREFILL) || beats_ceilings(view, PHASE_DECODE);
    for (enum profile_phase phase = 0; view->beats_ceilings && phase < PHASE_COUNT; phase++) {
        view->phases[phase].speedup_at_roof = 0;
        view->phases[phase].kernels_for_most_gain = 0;
    }
}

const struct kernel_row *profile_find_row(const struct phase_summary *summary, const char *name)
{
    for (size_t i = 0; i < summary->row_count; i++) {
        if (strcmp(summary->rows[i].name, name) == 0)
            return &summary->rows[i];
    }
    return NULL;
}

const char *profile_roof_name(enum roof roof)
{
    static const char *const names[] = {"", "memory", "cache", "compute"};
    return names[roof];
}

const char *profile_first_token_part_name(enum first_token_part part)
{
    static const char *const names[] = {"tokenize", "restore", "prefill", "sample", "rest"};
    return names[part];
}
