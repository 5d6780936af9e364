#include "engine/profile/advice.h"

#include <math.h>
#include <stdio.h>

#include "engine/base/common.h"
#include "engine/base/text.h"

#define PUT(text, ...) snprintf((text), sizeof(text), __VA_ARGS__)

/* Thresholds below which a cause is not reported. */
static const double MIN_SECONDS = 1;
static const double MIN_QUEUED_SHARE = 0.1;
static const double MIN_THROTTLED_SHARE = 0.05;
static const double MIN_STEAL_SHARE = 0.05;
static const double MIN_FAULTS_PER_SECOND = 20;
static const double MIN_MIGRATING_SHARE = 0.01;
static const double MIN_WAIT_SHARE = 0.35;
static const double MIN_ATTENTION_SHARE = 0.3;
static const double MIN_FLOAT_SHARE = 0.25;
static const double MIN_OF_BANDWIDTH = 0.6;
static const double MIN_MEMORY_BOUND_SHARE = 0.5;
static const double MIN_DRAFTED_BYTES = 1e9; /* read for a token */

static const double MIN_WEIGHT = 0.01; /* of advice that promises no gain */
static const double Q4_0_BITS = 4.5;
static const double USUAL_DRAFTING_GAIN = 1.5; /* of a draft model, on prose */

/* Each rule returns the weight of its advice, or zero if that does not apply. */

static const struct phase_summary *longer_phase(const struct profile_view *view)
{
    const struct phase_summary *phases = view->phases;
    return &phases[phases[PHASE_PREFILL].seconds > phases[PHASE_DECODE].seconds ? PHASE_PREFILL
                                                                                : PHASE_DECODE];
}

static double of_thread_time(const struct profile_view *view, double seconds)
{
    return ratio(seconds, view->profiled_seconds * (double)view->setup.threads);
}

static double queued_share(const struct profile_view *view)
{
    double seconds = 0;
    for (enum profile_phase phase = 0; phase < PHASE_COUNT; phase++) {
        for (size_t thread = 0; thread < view->setup.threads; thread++)
            seconds += fmax(view->threads[phase][thread].queued_seconds, 0); /* may be NAN */
    }
    return of_thread_time(view, seconds);
}

static bool is_oversubscribed(const struct profile_setup *setup)
{
    return setup->usable_cores > 0 && setup->threads > setup->usable_cores;
}

static const char *or_fewer_threads(const struct profile_view *view)
{
    return view->setup.threads > 1 ? ", or try a smaller -t" : "";
}

static double too_short(const struct profile_view *view, struct advice *advice)
{
    PUT(advice->evidence, "Only %.2f s were profiled, in which warming up and chance weigh a lot.",
        view->profiled_seconds);
    PUT(advice->remedy, "Ask for a longer reply, or raise -n.");
    return view->profiled_seconds < MIN_SECONDS ? MIN_WEIGHT : 0;
}

static double slow_build(const struct profile_view *view, struct advice *advice)
{
    PUT(advice->evidence, "This vitro was compiled %s.",
        view->setup.sanitized ? "with a sanitizer" : "without optimization");
    PUT(advice->remedy, "Build it again with `make clean` and a plain `make`.");
    return view->setup.sanitized || view->setup.unoptimized ? 0.9 : 0;
}

static double narrow_isa(const struct profile_view *view, struct advice *advice)
{
    const struct profile_setup *setup = &view->setup;
    PUT(advice->evidence, "The kernels are the %s ones, but this CPU has %s.", setup->isa,
        setup->best_isa);
    PUT(advice->remedy, "Try --isa %s; the text stays the same.", setup->best_isa);
    if (!*setup->best_isa || strcmp(setup->isa, setup->best_isa) == 0)
        return 0;
    return strcmp(setup->isa, "portable") == 0 ? 0.85 : 0.3;
}

static double too_many_threads(const struct profile_view *view, struct advice *advice)
{
    const struct phase_summary *phase = longer_phase(view);
    size_t threads = view->setup.threads;
    size_t cores = view->setup.usable_cores;
    if (is_oversubscribed(&view->setup)) {
        PUT(advice->evidence, "%zu threads share %zu core%s, and queue for %.0f%% of the time.",
            threads, cores, plural(cores), queued_share(view) * 100);
        PUT(advice->remedy, "Try -t %zu.", cores);
        return 1 - (double)cores / (double)threads;
    }
    double waiting = ratio(phase->wait_seconds, phase->seconds);
    size_t enough = (size_t)fmin(fmax(ceil(phase->average_active_threads), 1), (double)threads);
    PUT(advice->evidence, "On average %.1f of %zu threads work; %.0f%% of the time is waiting.",
        phase->average_active_threads, threads, waiting * 100);
    PUT(advice->remedy, "Try -t %zu.", enough);
    bool idle = waiting >= MIN_WAIT_SHARE && queued_share(view) < MIN_QUEUED_SHARE;
    return idle && enough < threads ? waiting : 0;
}

static double throttled(const struct profile_view *view, struct advice *advice)
{
    double share = fmin(of_thread_time(view, view->system.throttled_seconds), 1);
    PUT(advice->evidence, "The control group's quota stopped the threads for %.0f%% of the time.",
        share * 100);
    PUT(advice->remedy, "Raise the container's CPU limit%s.", or_fewer_threads(view));
    return share >= MIN_THROTTLED_SHARE ? share : 0;
}

/* Threads also queue behind each other and behind a quota, which have their own advice. */
static double competition(const struct profile_view *view, struct advice *advice)
{
    const struct profile_setup *setup = &view->setup;
    double own =
        is_oversubscribed(setup) ? 1 - (double)setup->usable_cores / (double)setup->threads : 0;
    double share = queued_share(view) - own - of_thread_time(view, view->system.throttled_seconds);
    size_t free_cores = (size_t)fmax(round((double)setup->threads * (1 - queued_share(view))), 1);
    PUT(advice->evidence,
        "For %.0f%% of the time, a thread was ready but its CPU ran another task.",
        queued_share(view) * 100);
    if (free_cores < setup->threads)
        PUT(advice->remedy, "Stop the other program (see top), or try -t %zu.", free_cores);
    else
        PUT(advice->remedy, "Stop the other program (see top).");
    return share >= MIN_QUEUED_SHARE ? share : 0;
}

static double stolen(const struct profile_view *view, struct advice *advice)
{
    double share = view->system.steal_share;
    PUT(advice->evidence, "The hypervisor gave %.0f%% of the CPUs' time to other machines.",
        share * 100);
    PUT(advice->remedy, "Use a machine with dedicated cores%s.", or_fewer_threads(view));
    return share >= MIN_STEAL_SHARE && view->profiled_seconds >= MIN_SECONDS ? share : 0;
}

static double swapping(const struct profile_view *view, struct advice *advice)
{
    const struct system_summary *system = &view->system;
    double rate = (double)system->major_faults / fmax(view->profiled_seconds, MIN_SECONDS);
    PUT(advice->evidence, "It waited for the disk %.0f times a second, for %s.", rate,
        system->swap_ins > 0 ? "memory that was swapped out" : "weights that were not in memory");
    PUT(advice->remedy, "Free some memory, or use a smaller model, format or context.");
    return rate >= MIN_FAULTS_PER_SECOND ? rate / (rate + 10 * MIN_FAULTS_PER_SECOND) : 0;
}

static double unstable_affinity(const struct profile_view *view, struct advice *advice)
{
    double moving = 1 - longer_phase(view)->affinity_stability;
    PUT(advice->evidence, "In %.1f%% of dispatches a thread had moved, and left its caches behind.",
        moving * 100);
    PUT(advice->remedy, "Make -t equal the cores allowed (see taskset); threads are then pinned.");
    return moving >= MIN_MIGRATING_SHARE && longer_phase(view)->row_count > 0 ? moving : 0;
}

static double deep_context(const struct profile_view *view, struct advice *advice)
{
    const struct phase_summary *decode = &view->phases[PHASE_DECODE];
    const struct kernel_row *row = profile_find_row(decode, profile_op_name(OP_ATTENTION));
    if (!row || row->share < MIN_ATTENTION_SHARE)
        return 0;
    PUT(advice->evidence, "Attention over the earlier tokens takes %.0f%% of decoding.",
        row->share * 100);
    PUT(advice->remedy, "Shorten the prompt (in a chat, /new)%s.",
        strcmp(row->format, "Q8_0") == 0 ? "" : ", or try -ctk q8_0 -ctv q8_0");
    return row->share;
}

/* The share of decoding that is spent reading weights near the ceiling, in floats or in any format.
 */
static double memory_bound_share(const struct profile_view *view, bool only_floats)
{
    const struct phase_summary *decode = &view->phases[PHASE_DECODE];
    double share = 0;
    for (const struct kernel_row *row = decode->rows; row < kernel_rows_end(decode); row++) {
        if (row->roof == ROOF_MEMORY && row->of_roof >= MIN_OF_BANDWIDTH &&
            profile_reads_weights(row) && (row->floats || !only_floats))
            share += row->share;
    }
    return view->beats_ceilings ? 0 : share;
}

static double no_drafter(const struct profile_view *view, struct advice *advice)
{
    const struct profile_setup *setup = &view->setup;
    const struct phase_summary *decode = &view->phases[PHASE_DECODE];
    double share = memory_bound_share(view, false);
    double token_bytes = ratio(decode->bytes_per_second, decode->tokens_per_second);
    bool is_large = *setup->known_drafter || token_bytes >= MIN_DRAFTED_BYTES;
    if (!setup->lacks_drafter || !is_large || share < MIN_MEMORY_BOUND_SHARE ||
        view->tokens.drafting_gain >= USUAL_DRAFTING_GAIN)
        return 0;
    PUT(advice->evidence, "Decoding waits for memory, so checking a small model's guesses would "
                          "cost little. The text stays the same. No such model is on disk.");
    if (*setup->known_drafter)
        PUT(advice->remedy, "Run vitro -hf %s once; it drafts from then on.", setup->known_drafter);
    else
        PUT(advice->remedy, "Run a model of this family that is 5 to 50 times smaller once; it "
                            "drafts from then on.");
    /* It changes no text, so it goes before a smaller format. Other families may have none. */
    return *setup->known_drafter ? share / 2 : 1.5 * MIN_WEIGHT;
}

static double memory_bound(const struct profile_view *view, struct advice *advice)
{
    const struct phase_summary *decode = &view->phases[PHASE_DECODE];
    double share = memory_bound_share(view, false), float_share = memory_bound_share(view, true);
    if (share < MIN_MEMORY_BOUND_SHARE)
        return 0;
    PUT(advice->evidence,
        "Each token reads %s. Decoding moves %.1f GB/s, and memory gives at most %.1f.",
        text_of_size(
            (uint64_t)fmin(ratio(decode->bytes_per_second, decode->tokens_per_second), 1e18))
            .text,
        decode->bytes_per_second * 1e-9, profile_bandwidth(view) * 1e-9);
    double bits = ratio(8 * (double)view->setup.weight_bytes, (double)view->setup.parameters);
    /* Experts set the mean, but beside them a token may read mostly floats, as in gpt-oss. */
    bool is_small = bits < Q4_0_BITS * 1.2;
    if (is_small && float_share < MIN_FLOAT_SHARE) {
        PUT(advice->remedy, "Try a smaller model with -m.");
        return 2 * MIN_WEIGHT;
    }
    double saved = is_small ? float_share * (1 - Q4_0_BITS / 16) : share * (1 - Q4_0_BITS / bits);
    PUT(advice->remedy, "Try the model in Q4_0 (vitro quantize): up to %.1f tok/s instead of %.1f.",
        ratio(decode->tokens_per_second, 1 - saved), decode->tokens_per_second);
    return saved;
}

static double low_ceilings(const struct profile_view *view, struct advice *advice)
{
    PUT(advice->evidence,
        "Kernels ran faster than the ceilings allow, so those were likely measured "
        "on a busy machine. The shares of the roof are too high.");
    PUT(advice->remedy, "Run again while the machine is quiet; they will be measured anew.");
    return view->beats_ceilings ? MIN_WEIGHT : 0;
}

static const struct {
    const char *id, *title;
    double (*weigh)(const struct profile_view *view, struct advice *advice);
} rules[] = {
    {"slow-build", "This is a slow build", slow_build},
    {"narrow-isa", "The CPU has faster instructions", narrow_isa},
    {"too-many-threads", "Too many threads", too_many_threads},
    {"throttled", "A cgroup is throttling the CPU", throttled},
    {"competition", "Another process competes for the CPU", competition},
    {"steal", "Steal time: the host is shared", stolen},
    {"swapping", "Swapping: pages come from the disk", swapping},
    {"unstable-affinity", "Threads move between CPUs", unstable_affinity},
    {"deep-context", "The context is deep", deep_context},
    {"memory-bound", "Memory-bound: bandwidth sets the pace", memory_bound},
    {"no-drafter", "A small model could draft for this one", no_drafter},
    {"low-ceilings", "The measured ceilings are too low", low_ceilings},
    {"too-short", "Too short a run to judge", too_short},
};

_Static_assert(COUNT_OF(rules) <= ADVICE_MAX, "all may apply at once");

size_t profile_advise(const struct profile_view *view, struct advice advice[ADVICE_MAX])
{
    if (view->setup.threads == 0 || view->profiled_seconds <= 0)
        return 0;
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        struct advice item = {.id = rules[i].id, .title = rules[i].title};
        item.weight = rules[i].weigh(view, &item);
        if (item.weight <= 0)
            continue;
        size_t place = count++;
        for (; place > 0 && advice[place - 1].weight < item.weight; place--)
            advice[place] = advice[place - 1];
        advice[place] = item;
    }
    return count;
}
