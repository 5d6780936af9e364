/* Models the time of forward passes on many cores: the real pass runs on virtual workers, with
 * kernels that only count.
 *
 *     scaling MODEL LAYERS MACHINE ROWS:DEPTH...
 *
 * The file's layers, except the last, which drops rows, stand for a model of LAYERS. For each pass
 * it prints the seconds; the ideal seconds; the dispatches of several items; the share of the bytes
 * of weights that were read from the worker's own node; and the op that loses the most time.
 *
 * The ideal divides what one worker does in each op evenly among the cores, at no cost, unless
 * memory takes longer. So it has no repeated work, no serial step and no barrier. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "engine/import/model_open.h"
#include "engine/model/forward.h"
#include "engine/model/model_load.h"
#include "engine/model/placement.h"
#include "engine/threads/topology.h"
#include "tests/support/scaling/counting_kernels.h"
#include "tests/support/scaling/virtual_pool.h"
#include "tests/support/synthetic_machine.h"

enum {
    ROWS_MAX = 512,
    DEPTH_MAX = 32768,
    BINDINGS_MAX = 1 << 15,
};

/* The rates are assumed: Neoverse V1 as in Graviton3, a two-socket x86 server, and a desktop whose
 * efficiency cores are a little slower than hwloc's figures suggest. */
#define V1_RATES {14e9, 130e9, 60e9}, .pool = {260e9, 0.6e-6, 40e-9}
#define X86_RATES {10e9, 330e9, 100e9}, .pool = {750e9, 1e-6, 70e-9}

static const struct modelled_machine {
    const char *name, *description;
    size_t workers;
    struct core_rates rates;
    struct virtual_machine pool;
    struct synthetic_kind kinds[3];
} machines[] = {
    {"v1-16", "core:16 pu:1", 16, V1_RATES},
    {"v1-64", "core:64 pu:1", 64, V1_RATES},
    {"v1-64-numa", "numa:4 core:16 pu:1", 64, V1_RATES},
    {"x86-192", "core:192 pu:1", 192, X86_RATES},
    {"x86-192-numa", "numa:6 core:32 pu:1", 192, X86_RATES},
    {"hybrid-24",
     "core:24 pu:1",
     24,
     {20e9, 300e9, 150e9},
     {90e9, 0.6e-6, 40e-9, 8, 0.35},
     {{"0-7", {{"CoreType", "IntelCore"}, {"FrequencyMaxMHz", "5500"}}},
      {"8-23", {{"CoreType", "IntelAtom"}, {"FrequencyMaxMHz", "4300"}}}}},
};

/* One pool's pass over the model. */
struct modelled_run {
    struct pool *pool;
    struct profile *profile;
    struct forward *forward;
};

static struct {
    struct memory_binding {
        const uint8_t *start, *end;
        unsigned node;
    } bindings[BINDINGS_MAX];
    size_t count;
    const struct pool *pool;
    double local, all; /* bytes */
} numa;

void record_binding(const struct topology *topology, void *start, size_t size,
                    unsigned node) __asm__("__wrap_topology_bind_memory");
void record_binding(const struct topology *topology UNUSED, void *start, size_t size, unsigned node)
{
    if (numa.count < BINDINGS_MAX)
        numa.bindings[numa.count++] = (struct memory_binding){start, (uint8_t *)start + size, node};
}

/* Pages that are not bound are spread over the nodes. */
static void count_locality(const uint8_t *weights, size_t size)
{
    unsigned node = virtual_pool_running_team(numa.pool)->node;
    size_t unbound = size;
    for (const struct memory_binding *b = numa.bindings; b < numa.bindings + numa.count; b++) {
        const uint8_t *start = b->start > weights ? b->start : weights;
        const uint8_t *end = b->end < weights + size ? b->end : weights + size;
        size_t overlap = start < end ? (size_t)(end - start) : 0;
        numa.local += b->node == node ? (double)overlap : 0;
        unbound -= overlap;
    }
    numa.local += (double)unbound / (double)topology_sizes(pool_topology(numa.pool)).memory_nodes;
    numa.all += (double)size;
}

/* The file's mapping stands for the copies. */
static void place_weights(struct model *model, const struct pool *pool)
{
    for (struct matrix *matrix = model->matrices; matrix; matrix = matrix->next)
        matrix->interleaved = matrix_is_float(matrix) ? NULL : (uint8_t *)matrix->stored;
    placement_bind_copies(model, pool);
    for (struct matrix *matrix = model->matrices; matrix; matrix = matrix->next)
        matrix->interleaved = NULL;
}

static bool open_run(struct modelled_run *run, const struct model *model,
                     const struct modelled_machine *machine, size_t workers, struct error *error)
{
    const struct forward_limits limits = {ROWS_MAX, PARTIAL_COMMIT_ROWS, DEPTH_MAX + ROWS_MAX};
    run->pool = virtual_pool_create(&machine->pool, workers, error);
    run->profile = profile_create(workers, model->shape.layers);
    if (!run->pool || !(run->profile || FAIL_MEMORY(error)))
        return false;
    run->forward = forward_create(model, run->pool, run->profile, limits, error);
    return run->forward != NULL;
}

static void close_run(struct modelled_run *run)
{
    forward_destroy(run->forward);
    profile_destroy(run->profile);
    pool_destroy(run->pool);
}

/* As many rows as a draft can have all want logits. More are a prompt, whose last row does. */
static struct pass_cost run_pass(const struct modelled_run *run, struct sequence *sequence,
                                 size_t count, size_t depth)
{
    struct batch_row rows[ROWS_MAX];
    for (size_t i = 0; i < count; i++)
        rows[i] = (struct batch_row){
            sequence, depth + i, .wants_logits = count <= PARTIAL_COMMIT_ROWS || i + 1 == count};
    sequence->length = depth;
    work_meter.forward = run->forward;
    numa.pool = run->pool;
    numa.local = numa.all = 0;
    forward_run(run->forward, &(struct forward_batch){.rows = rows, .count = count});
    sequence_commit(sequence, 0);
    return virtual_pool_take_cost(run->pool);
}

static void print_pass(const struct modelled_machine *machine, const struct pass_cost *alone,
                       const struct pass_cost *together, size_t stored, double layers)
{
    size_t fast = machine->pool.first_slow ? machine->pool.first_slow : machine->workers;
    double cores = (double)fast + (double)(machine->workers - fast) * machine->pool.slow_speed;
    double seconds = 0, ideal = 0, dispatches = 0, lost[OP_COUNT] = {0};
    enum profile_op worst = 0;
    for (size_t layer = 0; layer < stored; layer++) {
        double times = layer == 0 ? 1 : layers / (double)(stored - 1);
        dispatches += times * (double)together->dispatches[layer];
        for (enum profile_op op = 0; op < OP_COUNT; op++) {
            const struct op_cost *least = &alone->ops[layer][op];
            double best = fmax(least->work / cores, least->bytes / machine->pool.memory_rate);
            seconds += times * together->ops[layer][op].seconds;
            ideal += times * best;
            lost[op] += times * (together->ops[layer][op].seconds - best);
        }
    }
    for (enum profile_op op = 0; op < OP_COUNT; op++)
        worst = lost[op] > lost[worst] ? op : worst;
    printf("%.9g %.9g %.0f %.3f %s\n", seconds, ideal, dispatches, numa.local / numa.all,
           profile_op_name(worst));
}

static bool run_passes(struct model *model, double layers, const struct modelled_machine *machine,
                       char **passes, struct error *error)
{
    struct modelled_run one = {0}, all = {0};
    struct sequence *sequence = sequence_create(
        model, (struct sequence_config){DEPTH_MAX + ROWS_MAX, .batch = ROWS_MAX}, error);
    bool ok = sequence && open_run(&one, model, machine, 1, error) &&
              open_run(&all, model, machine, machine->workers, error);
    if (ok)
        place_weights(model, all.pool);
    for (; ok && *passes; passes++) {
        char *rest;
        size_t rows = strtoul(*passes, &rest, 10);
        size_t depth = *rest == ':' ? strtoul(rest + 1, NULL, 10) : SIZE_MAX;
        ok = (rows > 0 && rows <= ROWS_MAX && depth <= DEPTH_MAX) ||
             FAIL(error, "%s is not ROWS:DEPTH, of up to %d:%d", *passes, ROWS_MAX, DEPTH_MAX);
        if (!ok)
            break;
        struct pass_cost alone = run_pass(&one, sequence, rows, depth);
        struct pass_cost together = run_pass(&all, sequence, rows, depth);
        print_pass(machine, &alone, &together, model->shape.layers, layers);
    }
    close_run(&one);
    close_run(&all);
    sequence_destroy(sequence);
    return ok;
}

int main(int count, char **arguments)
{
    const struct modelled_machine *machine = NULL;
    for (size_t i = 0; count > 3 && i < COUNT_OF(machines); i++)
        machine = strcmp(machines[i].name, arguments[3]) == 0 ? &machines[i] : machine;
    if (!machine) {
        fputs("usage: scaling MODEL LAYERS MACHINE ROWS:DEPTH...\n", stderr);
        return 2;
    }
    const struct kernels kernels = counting_kernels();
    work_meter = (struct work_meter){machine->rates, .read_weights = count_locality};
    struct error error;
    struct model_file *file = model_file_open(arguments[1], &error);
    struct model *model = file ? model_load(file, &kernels, &error) : NULL;
    bool ok = model &&
              (synthetic_machine_use(machine->description, machine->kinds) ||
               FAIL(&error, "hwloc cannot describe %s", machine->description)) &&
              run_passes(model, strtod(arguments[2], NULL), machine, arguments + 4, &error);
    if (!ok)
        fprintf(stderr, "%s\n", error.message);
    model_destroy(model);
    model_file_close(file);
    return ok ? 0 : 1;
}
