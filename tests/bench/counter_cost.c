/* counter_cost MODEL.gguf PAIRS: what the profile's counters add to a decoded token, in percent.
 * The linker sends every dispatch through this file, which leaves every other token uncounted. Both
 * kinds thus meet the same machine, and the median over pairs is printed. */
#include <stdio.h>
#include <stdlib.h>

#include "engine/base/clock.h"
#include "engine/local/runner.h"

enum {
    PAIRS_MAX = 10001,
    DEPTH = 64, /* shallow, where a token is cheapest and the counters weigh most */
};

static bool counting;

bool real_pool_run(struct pool *pool, const struct pool_job *job) __asm__("__real_pool_run");
bool wrapped_pool_run(struct pool *pool, const struct pool_job *job) __asm__("__wrap_pool_run");

bool wrapped_pool_run(struct pool *pool, const struct pool_job *job)
{
    struct pool_job changed = *job;
    changed.zone = counting ? job->zone : NULL;
    return real_pool_run(pool, &changed);
}

static double time_token(struct runner *runner, bool counted)
{
    const int32_t token = 1;
    counting = counted;
    double began = clock_seconds();
    runner_feed(runner, &(struct feed){
                            .tokens = &token, .count = 1, .logit_rows = 1, .phase = PHASE_DECODE});
    return clock_seconds() - began;
}

static int smallest_first(const void *left, const void *right)
{
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

int main(int count, char **arguments)
{
    struct error error = {.message = "usage: counter_cost MODEL.gguf PAIRS"};
    size_t pairs = count == 3 ? strtoul(arguments[2], NULL, 10) : 0;
    struct runner *runner =
        pairs > 0 && pairs <= PAIRS_MAX
            ? runner_open(&(struct engine_config){.model_path = arguments[1], .context = DEPTH}, 1,
                          &error)
            : NULL;
    if (!runner) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    pool_bind_caller(runner->pool);
    profile_begin_reply(runner->profile);
    static double costs[PAIRS_MAX];
    for (size_t pair = 0; pair < pairs; pair++) {
        if (runner->sequence->length == DEPTH)
            sequence_rewind(runner->sequence, NULL, 0);
        bool counted_first = pair % 2;
        double first = time_token(runner, counted_first);
        double second = time_token(runner, !counted_first);
        costs[pair] = (counted_first ? first / second : second / first) - 1;
    }
    qsort(costs, pairs, sizeof costs[0], smallest_first);
    printf("%.3f\n", costs[pairs / 2] * 100);
    runner_close(runner);
    return 0;
}
