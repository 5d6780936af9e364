#include "app/bench/tuning.h"

#include <math.h>
#include <stdio.h>

#include "app/base/console.h"
#include "app/base/signals.h"
#include "app/hub/draft_files.h"
#include "engine/base/clock.h"
#include "engine/bench/cpu_wait.h"
#include "engine/threads/topology.h"

#define PASSAGE                                                                                   \
    "The baker on the corner lights her ovens at four, long befor the first tram comes down the " \
    "hill. By six the windows are misted and the shelves are full. She knows most of her "        \
    "customers by thier orders, and keeps a loaf under the counter for the night nurse, who is "  \
    "always late. What is left at noon goes to the school across the square. "

#define PROSE_REQUEST "Write a long essay on why people keep gardens, in flowing prose."
#define EDITING_REQUEST \
    "Correct the spelling in this text, and reply with only the text.\n\n" PASSAGE

enum {
    ROUNDS_MIN = 3,
    PLANNED_ROUNDS = 6,
    USUAL_CANDIDATES = 7,
    PILOT_PROMPT = 64,
    PROMPT_MIN = 128,
    REPLY_MIN = 8,
    DRAFTED_REPLY_MIN = 24,
    REPLY_MAX = 64,
};

/* Each experiment's share of the time allowed. */
static const double time_shares[EXPERIMENT_COUNT] = {0.64, 0.18, 0.18};

/* Prefill's share of a trial's time in the first experiment. */
static const double PREFILL_SHARE = 0.65;

/* The first trial, whose speed sizes the work of the others. */
struct pilot {
    double load_seconds;
    struct trial_result result;
};

static struct engine *open_with(const struct tuning *tuning, enum experiment_kind kind,
                                struct tuned_settings settings, struct error *error)
{
    struct model_choice choice = *tuning->choice;
    tuned_apply(&settings, &choice);
    struct engine_config config = model_choice_config(&choice);
    config.model_path = tuning->model_path;
    config.list_draft_files = draft_files_list;
    config.completion_only = kind == EXPERIMENT_ENGINE || !tuning->has_template;
    if (kind == EXPERIMENT_ENGINE)
        config.drafting = DRAFT_OFF;
    return trial_open(config, error);
}

/* Repeats the passage and cuts it inside a sentence, so that a model continues it. */
static bool write_prompt(struct tuning *tuning, const struct engine *engine, size_t tokens,
                         struct error *error)
{
    struct buffer *prompt = &tuning->prompt;
    tuning->prompt_tokens = tokens = size_min(tokens, engine_info(engine)->context / 2);
    buffer_truncate(prompt, 0);
    size_t count = 0;
    while (count < tokens) {
        buffer_append_text(prompt, PASSAGE);
        if (prompt->failed || !engine_count_tokens(engine, prompt->data, &count))
            return FAIL_MEMORY(error);
    }
    /* A beginning-of-text token and a space may be added. */
    for (const char *space; (space = strrchr(prompt->data, ' ')) &&
                            (count + 2 > tokens || prompt->data[prompt->size - 1] == '.');) {
        buffer_truncate(prompt, (size_t)(space - prompt->data));
        engine_count_tokens(engine, prompt->data, &count);
    }
    tuning->experiments[EXPERIMENT_ENGINE].work.text = prompt->data;
    return true;
}

static struct tuned_settings setting_of(enum tuned_flag flag, size_t value)
{
    struct tuned_settings settings = {0};
    snprintf(settings.values[flag], OPTION_WORD_MAX, "%u", (unsigned)value);
    return settings;
}

static void add_placements(struct tuning *tuning, const struct topology *topology)
{
    struct experiment *experiment = &tuning->experiments[EXPERIMENT_ENGINE];
    size_t usual = tuning->threads, half = usual / 2;
    bool varies_threads = !tuned_is_overridden(tuning->choice, TUNED_THREADS);
    const size_t counts[] = {usual >= 16 ? usual / 4 : 0, half, usual * 3 / 4,
                             topology_usable_cores(topology), topology_max_workers(topology)};
    for (size_t i = 0; varies_threads && i < COUNT_OF(counts); i++) {
        if (counts[i] > 0 && counts[i] != usual && counts[i] <= ENGINE_MAX_THREADS)
            experiment_add(experiment, FACTOR_PLACEMENT, setting_of(TUNED_THREADS, counts[i]));
    }
    if (tuned_is_overridden(tuning->choice, TUNED_PINNING))
        return;
    experiment_add(experiment, FACTOR_PLACEMENT, setting_of(TUNED_PINNING, !tuning->pins));
    struct tuned_settings pinned_half = setting_of(TUNED_THREADS, half);
    pinned_half.values[TUNED_PINNING][0] = '1';
    if (varies_threads && half > 1)
        experiment_add(experiment, FACTOR_PLACEMENT, pinned_half);
}

/* A batch size matters only if it splits the prompt differently from the default. */
static void add_batches_and_cache(struct tuning *tuning)
{
    struct experiment *experiment = &tuning->experiments[EXPERIMENT_ENGINE];
    size_t prompt = tuning->prompt_tokens;
    for (size_t batch = size_max(prompt / 4, 1);
         batch <= prompt && !tuned_is_overridden(tuning->choice, TUNED_BATCH); batch *= 2) {
        if (batch != size_min(ENGINE_DEFAULT_BATCH, prompt))
            experiment_add(experiment, FACTOR_BATCH, setting_of(TUNED_BATCH, batch));
    }
    if (!tuned_is_overridden(tuning->choice, TUNED_KEY_TYPE) &&
        !tuned_is_overridden(tuning->choice, TUNED_VALUE_TYPE))
        experiment_add(
            experiment, FACTOR_CACHE,
            (struct tuned_settings){{[TUNED_KEY_TYPE] = "q8_0", [TUNED_VALUE_TYPE] = "q8_0"}});
}

/* The time allowed for one trial, not counting the load. */
static double trial_seconds(const struct tuning *tuning, const struct pilot *pilot,
                            enum experiment_kind kind, size_t candidates)
{
    double whole = tuning->seconds * time_shares[kind] / (double)(candidates * PLANNED_ROUNDS);
    return fmax(whole - pilot->load_seconds, 0);
}

static size_t reply_within(const struct pilot *pilot, double seconds, size_t least)
{
    return size_max((size_t)fmin(seconds * pilot->result.decode, REPLY_MAX), least);
}

static void plan_drafting(struct tuning *tuning, const struct pilot *pilot)
{
    for (enum experiment_kind kind = EXPERIMENT_PROSE; kind < EXPERIMENT_COUNT; kind++) {
        struct experiment *experiment = &tuning->experiments[kind];
        experiment->work = (struct trial_work){
            kind == EXPERIMENT_PROSE ? PROSE_REQUEST : EDITING_REQUEST,
            .reply_tokens =
                reply_within(pilot, trial_seconds(tuning, pilot, kind, 2), DRAFTED_REPLY_MIN)};
        experiment_add(experiment, FACTOR_NONE, (struct tuned_settings){0});
        experiment_add(experiment, FACTOR_DRAFTING,
                       (struct tuned_settings){{[TUNED_DRAFTING] = "off"}});
    }
}

static bool plan(struct tuning *tuning, const struct engine *engine, const struct pilot *pilot,
                 struct error *error)
{
    double seconds = trial_seconds(tuning, pilot, EXPERIMENT_ENGINE, USUAL_CANDIDATES);
    size_t prompt = PROMPT_MIN;
    while (prompt < TUNING_PROMPT_MAX &&
           1.5 * (double)prompt <= seconds * PREFILL_SHARE * pilot->result.prefill)
        prompt *= 2;
    struct topology *topology =
        write_prompt(tuning, engine, prompt, error) ? topology_create(0, error) : NULL;
    if (!topology)
        return false;
    topology_set_pinning(topology, tuning->choice->engine.pinning);
    tuning->pins = topology_pins(topology, tuning->threads);
    struct experiment *experiment = &tuning->experiments[EXPERIMENT_ENGINE];
    experiment->work.reply_tokens = reply_within(pilot, seconds * (1 - PREFILL_SHARE), REPLY_MIN);
    experiment_add(experiment, FACTOR_NONE, (struct tuned_settings){0});
    add_placements(tuning, topology);
    topology_destroy(topology);
    add_batches_and_cache(tuning);
    if (engine_info(engine)->exact && !tuned_is_overridden(tuning->choice, TUNED_DRAFTING))
        plan_drafting(tuning, pilot);
    return true;
}

static bool run_pilot(struct tuning *tuning, struct pilot *pilot, struct error *error)
{
    console_progress("loading the model");
    struct engine *engine = NULL;
    for (int load = 0; load < 2; load++) { /* the first may wait for the disk */
        double began = clock_seconds();
        engine_close(engine);
        engine = open_with(tuning, EXPERIMENT_ENGINE, (struct tuned_settings){0}, error);
        if (!engine)
            return false;
        pilot->load_seconds = clock_seconds() - began;
    }
    const struct engine_info *info = engine_info(engine);
    memcpy(tuning->name, info->name, sizeof tuning->name);
    tuning->format = info->format;
    tuning->threads = info->threads;
    struct trial_work *work = &tuning->experiments[EXPERIMENT_ENGINE].work;
    *work = (struct trial_work){.reply_tokens = REPLY_MIN, .is_greedy = true};
    bool planned = write_prompt(tuning, engine, PILOT_PROMPT, error) &&
                   trial_run(engine, false, *work, 0, &pilot->result, error) &&
                   plan(tuning, engine, pilot, error);
    engine_close(engine);
    return planned;
}

/* A baseline alone has nothing to be compared with. */
static size_t max_rounds(const struct experiment *experiment)
{
    return experiment->count > 1 ? EXPERIMENT_ROUNDS_MAX : ROUNDS_MIN;
}

/* Estimates one round's time from the pilot's speeds. A chat message counts as a short prompt. */
static double round_seconds(const struct tuning *tuning, const struct pilot *pilot,
                            enum experiment_kind kind)
{
    const struct experiment *experiment = &tuning->experiments[kind];
    size_t prompt = kind == EXPERIMENT_ENGINE ? tuning->prompt_tokens : PILOT_PROMPT;
    return (double)experiment->count *
           (pilot->load_seconds + (double)prompt / pilot->result.prefill +
            (double)experiment->work.reply_tokens / pilot->result.decode);
}

static void announce(const struct tuning *tuning, const struct pilot *pilot)
{
    double seconds = 0;
    for (enum experiment_kind kind = 0; kind < EXPERIMENT_COUNT; kind++) {
        double round = round_seconds(tuning, pilot, kind);
        double most = (double)max_rounds(&tuning->experiments[kind]);
        seconds +=
            fmax(fmin(tuning->seconds * time_shares[kind], round * most), round * ROUNDS_MIN);
    }
    console_progress_end();
    console_note("measuring for about %.0f s; Ctrl-C shows what is known by then", ceil(seconds));
    if (pilot->result.cpu_wait > CPU_WAIT_BUSY)
        console_note("the machine seems busy; close other programs for a true result");
}

/* A model whose template cannot be loaded is given its messages as plain text. */
static bool run_trial(struct tuning *tuning, enum experiment_kind kind,
                      struct tuning_candidate *candidate, size_t round, struct error *error)
{
    struct engine *engine = open_with(tuning, kind, candidate->settings, error);
    bool as_message = kind != EXPERIMENT_ENGINE && tuning->has_template;
    if (!engine && as_message && !interrupt_pending()) {
        as_message = tuning->has_template = false;
        engine = open_with(tuning, kind, candidate->settings, error);
    }
    bool ran = engine && trial_run(engine, as_message, tuning->experiments[kind].work, round,
                                   &candidate->rounds[round], error);
    engine_close(engine);
    return ran;
}

/* Each round begins with another candidate. Only the clock ends the rounds: stopping once a result
 * looked significant would inflate false positives. A candidate that cannot run is left out. */
static bool run_experiment(struct tuning *tuning, enum experiment_kind kind, struct error *error)
{
    struct experiment *experiment = &tuning->experiments[kind];
    double began = clock_seconds(), allowed = tuning->seconds * time_shares[kind];
    for (size_t round = 0; round < max_rounds(experiment); round++) {
        double spent = clock_seconds() - began;
        if (round >= ROUNDS_MIN && spent + spent / (double)round / 2 > allowed)
            break;
        for (size_t i = 0; i < experiment->count; i++) {
            size_t index = (round + i) % experiment->count;
            struct tuning_candidate *candidate = &experiment->candidates[index];
            console_progress("part %d of %d, round %zu: %s", kind + 1, EXPERIMENT_COUNT, round + 1,
                             index > 0 ? tuned_describe(&candidate->settings).text : "baseline");
            if (run_trial(tuning, kind, candidate, round, error))
                continue;
            if (interrupt_pending() || (index == 0 && kind == EXPERIMENT_ENGINE))
                return false;
            experiment->error = *error;
        }
    }
    return true;
}

bool tuning_run(struct tuning *tuning, struct error *error)
{
    struct pilot pilot;
    tuning->has_template = true;
    bool ran = run_pilot(tuning, &pilot, error);
    if (ran)
        announce(tuning, &pilot);
    for (enum experiment_kind kind = 0; ran && kind < EXPERIMENT_COUNT; kind++)
        ran = run_experiment(tuning, kind, error);
    console_progress_end();
    return ran;
}

void tuning_free(struct tuning *tuning)
{
    buffer_free(&tuning->prompt);
}

struct tuned_settings tuning_winner(const struct tuning *tuning)
{
    const struct experiment *engine = &tuning->experiments[EXPERIMENT_ENGINE];
    const struct tuning_candidate *winners[] = {
        experiment_winner(engine, FACTOR_PLACEMENT),
        experiment_winner(engine, FACTOR_BATCH),
        /* Drafting stays on unless it loses on both kinds of text. */
        experiment_winner(&tuning->experiments[EXPERIMENT_PROSE], FACTOR_DRAFTING)
            ? experiment_winner(&tuning->experiments[EXPERIMENT_EDITING], FACTOR_DRAFTING)
            : NULL,
    };
    struct tuned_settings settings = {0};
    for (size_t i = 0; i < COUNT_OF(winners); i++) {
        if (winners[i])
            tuned_merge(&settings, &winners[i]->settings);
    }
    return settings;
}

double tuning_cpu_wait(const struct tuning *tuning)
{
    const struct trial_result *rounds = tuning->experiments[EXPERIMENT_ENGINE].candidates->rounds;
    struct sample_moments waits = {0};
    for (size_t round = 0; round < EXPERIMENT_ROUNDS_MAX && rounds[round].reply_tokens > 0; round++)
        moments_add(&waits, rounds[round].cpu_wait);
    return waits.mean;
}
