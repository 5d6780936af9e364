#include "app/bench/tuning_output.h"

#include "app/base/write.h"
#include "engine/base/text.h"
#include "engine/bench/cpu_wait.h"

enum { TUNING_JSON_VERSION = 1 };

static const struct {
    const char *key, *title;
} kinds[EXPERIMENT_COUNT] = {
    [EXPERIMENT_ENGINE] = {"engine", "Without drafting"},
    [EXPERIMENT_PROSE] = {"prose", "Drafting, on prose"},
    [EXPERIMENT_EDITING] = {"editing", "Drafting, on a text to correct"},
};

static void add_row(struct table *table, const struct experiment *experiment,
                    const struct tuning_candidate *candidate)
{
    struct candidate_summary summary = experiment_summarize(experiment, candidate);
    struct speed_change change = summary.change;
    struct tuned_text flags = tuned_describe(&candidate->settings);
    TABLE_CELLS(table, *flags.text ? flags.text : "baseline");
    if (summary.rounds == 0) {
        TABLE_CELLS(table, "-", "-", "", "", "not measured");
        return;
    }
    table_cell(table, "%.1f", summary.prefill);
    table_cell(table, "%.1f", summary.decode);
    if (change.ratio == 0) {
        TABLE_CELLS(table, "", "", "");
        return;
    }
    table_cell(table, "%+.1f%%", (change.ratio - 1) * 100);
    if (change.verdict == VERDICT_UNKNOWN) {
        TABLE_CELLS(table, "unknown", "");
        return;
    }
    table_cell(table, "%.1f%%", change_noise(change) * 100);
    TABLE_CELLS(table, verdict_name(change.verdict));
}

static void append_experiment(const struct experiment *experiment, const char *title,
                              struct buffer *out)
{
    static const int widths[] = {-21, 8, 7, 7, 7, -12};
    const struct trial_result *first = experiment->candidates->rounds;
    size_t rounds = experiment_summarize(experiment, experiment->candidates).rounds;
    if (rounds > 0) {
        buffer_printf(out, "\n%s: %zu round%s", title, rounds, plural(rounds));
        if (first->reply_tokens > 0)
            buffer_printf(out, ", %zu tokens in and %zu out", first->prompt_tokens,
                          first->reply_tokens);
        buffer_append_text(out, "\n");
        struct table table = {0};
        TABLE_CELLS(&table, "tok/s", "prefill", "decode", "change", "noise", "");
        table_end_headings(&table);
        for (size_t i = 0; i < experiment->count; i++)
            add_row(&table, experiment, &experiment->candidates[i]);
        table_append_text(&table, (struct table_layout){.indent = 2, .gap = 2, .widths = widths},
                          out);
    }
    if (experiment->error.message[0]) {
        if (rounds > 0)
            buffer_append_text(out, "  A trial failed: ");
        else
            buffer_printf(out, "\n%s was not measured: ", title);
        table_escape(out, experiment->error.message, false);
        buffer_append_text(out, "\n");
    }
}

static void append_notes(const struct tuning *tuning, struct buffer *out)
{
    buffer_printf(
        out,
        "\nA change is that of prefill for -b, of decode for --draft, and otherwise of a\n"
        "turn with %d tokens in and %d out.\n",
        TURN_PROMPT_TOKENS, TURN_REPLY_TOKENS);
    if (tuning->prompt_tokens < TUNING_PROMPT_MAX &&
        !tuned_is_overridden(tuning->choice, TUNED_BATCH))
        buffer_printf(out, "Batches above %zu need a longer prompt; a longer --time allows one.\n",
                      tuning->prompt_tokens);
    if (experiment_winner(&tuning->experiments[EXPERIMENT_ENGINE], FACTOR_CACHE))
        buffer_append_text(out, "A q8_0 cache is faster, but changes the text, so it is saved only "
                                "if you give\n-ctk q8_0 -ctv q8_0 yourself.\n");
    double cpu_wait = tuning_cpu_wait(tuning);
    if (cpu_wait > CPU_WAIT_BUSY)
        buffer_printf(out,
                      "The machine was busy: threads waited for a CPU %.0f%% of the time. When it "
                      "is\nquiet, other settings may win.\n",
                      cpu_wait * 100);
}

void tuning_append_text(const struct tuning *tuning, struct buffer *out)
{
    table_escape(out, tuning->name, false);
    buffer_printf(out, " %s\nThe baseline has %zu thread%s, %s, and -b %zu.\n", tuning->format,
                  tuning->threads, plural(tuning->threads), tuning->pins ? "pinned" : "not pinned",
                  tuning->choice->engine.batch);
    for (enum experiment_kind kind = 0; kind < EXPERIMENT_COUNT; kind++)
        append_experiment(&tuning->experiments[kind], kinds[kind].title, out);
    append_notes(tuning, out);
    struct tuned_settings winner = tuning_winner(tuning);
    if (tuned_is_empty(&winner))
        buffer_append_text(out, "\nNo setting wins beyond the noise, so the baseline stays.\n");
    else
        buffer_printf(out, "\nFaster beyond the noise: %s\n", tuned_describe(&winner).text);
}

static json_t *real_if(bool known, double value)
{
    return known ? json_real(value) : json_null();
}

static json_t *candidate_json(const struct experiment *experiment,
                              const struct tuning_candidate *candidate)
{
    struct candidate_summary summary = experiment_summarize(experiment, candidate);
    struct speed_change change = summary.change;
    bool is_baseline = candidate->factor == FACTOR_NONE;
    return json_pack("{so sI so so ss? so so ss?}", "settings", tuned_to_json(&candidate->settings),
                     "rounds", (json_int_t)summary.rounds, "prefill_tokens_per_second",
                     real_if(summary.rounds > 0, summary.prefill), "decode_tokens_per_second",
                     real_if(summary.rounds > 0, summary.decode), "judged_by",
                     is_baseline ? NULL : factor_judged_by(candidate->factor), "ratio",
                     real_if(change.ratio > 0, change.ratio), "noise",
                     real_if(change.verdict != VERDICT_UNKNOWN, change_noise(change)), "verdict",
                     is_baseline ? NULL : verdict_name(change.verdict));
}

static json_t *experiment_json(const struct experiment *experiment, const char *name)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < experiment->count; i++)
        rows = json_with_item(rows, candidate_json(experiment, &experiment->candidates[i]));
    const struct trial_result *first = experiment->candidates->rounds;
    const char *error = experiment->error.message;
    return json_pack("{ss sI sI so so}", "name", name, "prompt_tokens",
                     (json_int_t)first->prompt_tokens, "reply_tokens",
                     (json_int_t)first->reply_tokens, "error",
                     *error ? json_of_text(error) : json_null(), "rows", rows);
}

json_t *tuning_to_json(const struct tuning *tuning, bool complete)
{
    json_t *experiments = json_array();
    for (enum experiment_kind kind = 0; kind < EXPERIMENT_COUNT; kind++) {
        if (tuning->experiments[kind].count > 0)
            experiments = json_with_item(
                experiments, experiment_json(&tuning->experiments[kind], kinds[kind].key));
    }
    struct tuned_settings winner = tuning_winner(tuning);
    double cpu_wait = tuning_cpu_wait(tuning);
    return json_pack("{ss si so ss sI sb sb sf sb so so}", "format", "vitro-tune", "version",
                     TUNING_JSON_VERSION, "model", json_of_text(tuning->name), "quant",
                     tuning->format, "threads", (json_int_t)tuning->threads, "pinned", tuning->pins,
                     "complete", complete, "cpu_wait", cpu_wait, "busy", cpu_wait > CPU_WAIT_BUSY,
                     "experiments", experiments, "winner", tuned_to_json(&winner));
}
