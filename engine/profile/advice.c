#include "engine/profile/advice.h"

#include <math.h>
#include <stdio.h>

#include "engine/base/common.h"
#include "engine/base/text.h"
#include "engine/profile/contention.h"

#define PUT(text, ...) snprintf((text), sizeof(text), __VA_ARGS__)

/* Thresholds below which a cause is not reported. */
static const double MIN_SECONDS = 1;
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
            threads, cores, plural(cores), contention_queueing(view).mean * 100);
        PUT(advice->remedy, "Try -t %zu.", cores);
        return 1 - (double)cores / (double)threads;
    }
    double waiting = ratio(phase->wait_seconds, phase->seconds);
    size_t enough = (size_t)fmin(fmax(ceil(phase->average_active_threads), 1), (double)threads);
    PUT(advice->evidence, "On average %.1f of %zu threads work; %.0f%% of the time is waiting.",
        phase->average_active_threads, threads, waiting * 100);
    PUT(advice->remedy, "Try -t %zu.", enough);
    bool idle = waiting >= MIN_WAIT_SHARE && !contention_takes_cpu(view);
    return idle && enough < threads ? waiting : 0;
}

static double throttled(const struct profile_view *view, struct advice *advice)
{
    double share = contention_throttled(view);
    PUT(advice->evidence, "The control group's quota stopped the threads for %.0f%% of the time.",
        share * 100);
    PUT(advice->remedy, "Raise the container's CPU limit%s.", or_fewer_threads(view));
    return share;
}

static double competition(const struct profile_view *view, struct advice *advice)
{
    size_t threads = view->setup.threads;
    struct queueing queueing = contention_queueing(view);
    size_t taken = (size_t)fmax(round((double)threads * queueing.mean), 1);
    if (queueing.worst < 1.5 * queueing.mean)
        PUT(advice->evidence,
            "For %.0f%% of the time, a thread was ready but its CPU ran another task.",
            queueing.mean * 100);
    else
        PUT(advice->evidence,
            "For %.0f%% of the time, thread %zu was ready but its CPU ran another task. "
            "The others wait for its share.",
            queueing.worst * 100, queueing.worst_thread);
    if (taken < threads)
        PUT(advice->remedy, "Stop the other program (see top), or try -t %zu.", threads - taken);
    else
        PUT(advice->remedy, "Stop the other program (see top).");
    return contention_for_cpu(view);
}

static double slow_reading(const struct profile_view *view, struct advice *advice)
{
    struct slow_reading reading = contention_slow_reading(view);
    PUT(advice->evidence,
        "Other programs keep %.1f CPUs busy. The threads have theirs, yet read %s%.1f GB/s; %s "
        "%.1f.",
        view->system.other_cpus, reading.against_ceiling ? "at most " : "", reading.rate * 1e-9,
        reading.against_ceiling ? "when the machine was quiet, memory gave"
                                : "with less load, they read",
        reading.reference * 1e-9);
    return reading.lost;
}

static double shared_cores(const struct profile_view *view, struct advice *advice)
{
    PUT(advice->remedy, "Stop the other program (see top)%s.", or_fewer_threads(view));
    return contention_shares_cores(view) ? slow_reading(view, advice) : 0;
}

static double memory_contention(const struct profile_view *view, struct advice *advice)
{
    PUT(advice->remedy,
        "Stop the other program (see top); all cores share the memory and the last cache.");
    return contention_shares_cores(view) ? 0 : slow_reading(view, advice);
}

static double stolen(const struct profile_view *view, struct advice *advice)
{
    double share = contention_stolen(view);
    PUT(advice->evidence, "The hypervisor gave %.0f%% of the CPUs' time to other machines.",
        share * 100);
    PUT(advice->remedy, "Use a machine with dedicated cores%s.", or_fewer_threads(view));
    return share;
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
    /* Threads that leave a busy CPU are right to move. */
    bool moves = moving >= MIN_MIGRATING_SHARE && longer_phase(view)->row_count > 0;
    return moves && contention_for_cpu(view) <= 0 ? moving : 0;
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

/* The share of decode time in matmuls that read weights at nearly the memory's bandwidth. */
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
    /* Drafting changes no text, so it ranks above a smaller format, if a drafter is known. */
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
    /* Quantized experts lower the mean, yet a token may read mostly floats, as in gpt-oss. */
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

struct advice_rule {
    const char *id, *title;
    double (*weigh)(const struct profile_view *view, struct advice *advice);
};

/* Another process skews every other figure, and stopping it costs nothing. */
static const struct advice_rule first_rules[] = {
    {"competition", "Another process competes for the CPU", competition},
    {"shared-cores", "Another process shares the cores (SMT)", shared_cores},
    {"memory-contention", "Another process takes memory bandwidth", memory_contention},
};

static const struct advice_rule other_rules[] = {
    {"slow-build", "This is a slow build", slow_build},
    {"narrow-isa", "The CPU has faster instructions", narrow_isa},
    {"too-many-threads", "Too many threads", too_many_threads},
    {"throttled", "A cgroup is throttling the CPU", throttled},
    {"steal", "Steal time: the host is shared", stolen},
    {"swapping", "Swapping: pages come from the disk", swapping},
    {"unstable-affinity", "Threads move between CPUs", unstable_affinity},
    {"deep-context", "The context is deep", deep_context},
    {"memory-bound", "Memory-bound: bandwidth sets the pace", memory_bound},
    {"no-drafter", "A small model could draft for this one", no_drafter},
    {"low-ceilings", "The measured ceilings are too low", low_ceilings},
    {"too-short", "Too short a run to judge", too_short},
};

_Static_assert(COUNT_OF(first_rules) + COUNT_OF(other_rules) <= ADVICE_MAX,
               "all may apply at once");

/* Writes the advice that applies by falling weight, and returns the count. */
static size_t apply_rules(const struct advice_rule *rules, size_t rule_count,
                          const struct profile_view *view, struct advice *advice)
{
    size_t count = 0;
    for (size_t i = 0; i < rule_count; i++) {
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

size_t profile_advise(const struct profile_view *view, struct advice advice[ADVICE_MAX])
{
    if (view->setup.threads == 0 || view->profiled_seconds <= 0)
        return 0;
    size_t count = apply_rules(first_rules, COUNT_OF(first_rules), view, advice);
    return count + apply_rules(other_rules, COUNT_OF(other_rules), view, advice + count);
}
