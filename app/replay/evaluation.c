#include "app/replay/evaluation.h"

#include <math.h>

#include "engine/base/text.h"

static const double SIGNIFICANCE = 0.05;
static const double NORMAL_QUANTILE = 1.959963984540054; /* at 1 - SIGNIFICANCE / 2 */

struct case_outcome evaluation_outcome(const struct evaluation *evaluation,
                                       const struct variant *variant, size_t index)
{
    const struct result *first = &variant->results[index * evaluation->repeats];
    struct case_outcome outcome = {.shown = first};
    for (const struct result *result = first; result < first + evaluation->repeats; result++) {
        if (result_failed(result) && outcome.passed == outcome.judged)
            outcome.shown = result;
        outcome.passed += result_passed(result);
        outcome.judged += result_passed(result) || result_failed(result);
    }
    return outcome;
}

/* Positive if `a` passes more often than `b`. Zero if either has not been played. */
static int compare_outcomes(struct case_outcome a, struct case_outcome b)
{
    uint64_t left = (uint64_t)a.passed * b.judged, right = (uint64_t)b.passed * a.judged;
    return (left > right) - (left < right);
}

bool evaluation_differs(const struct evaluation *evaluation, size_t index)
{
    struct case_outcome earlier = {0};
    for (size_t i = 0; i < evaluation->variant_count; i++) {
        struct case_outcome outcome =
            evaluation_outcome(evaluation, &evaluation->variants[i], index);
        if (compare_outcomes(outcome, earlier) != 0)
            return true;
        earlier = outcome.judged > 0 ? outcome : earlier;
    }
    return false;
}

static void set_wilson_interval(struct pass_rate *rate, size_t samples)
{
    double p = rate->rate, n = (double)samples, z = NORMAL_QUANTILE;
    double centre = p + z * z / (2 * n), scale = 1 + z * z / n;
    double margin = z * sqrt(p * (1 - p) / n + z * z / (4 * n * n));
    rate->low = rate->passed == 0 ? 0 : (centre - margin) / scale;
    rate->high = rate->passed == rate->judged ? 1 : (centre + margin) / scale;
}

/* A case's repeats are not independent, so the interval counts cases. That is conservative, since a
 * case's rate varies no more than a single pass or failure. A lone case counts its repeats. */
struct pass_rate evaluation_pass_rate(const struct evaluation *evaluation,
                                      const struct variant *variant)
{
    struct pass_rate rate = {.high = 1};
    size_t cases = 0;
    for (size_t i = 0; i < evaluation->case_count; i++) {
        struct case_outcome outcome = evaluation_outcome(evaluation, variant, i);
        rate.passed += outcome.passed;
        rate.judged += outcome.judged;
        cases += outcome.judged > 0;
    }
    for (size_t i = 0; i < evaluation_runs(evaluation); i++) {
        rate.errors += *variant->results[i].error.message != '\0';
        rate.has_checks |= variant->results[i].check_count > 0;
    }
    rate.not_run = evaluation_runs(evaluation) - rate.judged;
    if (cases > 0) {
        rate.rate = (double)rate.passed / (double)rate.judged;
        set_wilson_interval(&rate, evaluation->case_count == 1 ? rate.judged : cases);
    }
    return rate;
}

/* The probability that a fair coin shows heads at most `most` times in `count`. */
static double binomial_tail(size_t most, size_t count)
{
    double sum = 0, log_term = (double)count * log(0.5);
    for (size_t k = 0; k <= most && k <= count; k++) {
        sum += exp(log_term);
        log_term += log((double)(count - k) / (double)(k + 1));
    }
    return sum;
}

struct paired_test evaluation_compare(const struct evaluation *evaluation,
                                      const struct variant *variant)
{
    struct paired_test test = {0};
    for (size_t i = 0; i < evaluation->case_count; i++) {
        int sign = compare_outcomes(evaluation_outcome(evaluation, variant, i),
                                    evaluation_outcome(evaluation, evaluation->variants, i));
        test.better += sign > 0;
        test.worse += sign < 0;
    }
    double tail = binomial_tail(size_min(test.better, test.worse), test.better + test.worse);
    test.p_value = fmin(2 * tail * (double)(evaluation->variant_count - 1), 1);
    test.is_significant = test.p_value < SIGNIFICANCE;
    return test;
}

void variant_append_name(const struct evaluation *evaluation, const struct variant *variant,
                         struct buffer *out)
{
    bool by_script = evaluation->variant_count > evaluation->round_count;
    bool by_model = evaluation->round_count > 1 || !by_script;
    buffer_printf(out, "%s%s%s", by_script ? variant->scenario->name : "",
                  by_script && by_model ? " on " : "", by_model ? variant->model : "");
}

static bool check_min_pass(const struct evaluation *evaluation, const struct variant *variant,
                           struct error *error)
{
    struct pass_rate rate = evaluation_pass_rate(evaluation, variant);
    size_t runs = evaluation_runs(evaluation);
    SCOPED_BUFFER name = {0};
    variant_append_name(evaluation, variant, &name);
    if (rate.errors > 0)
        return FAIL(error, "%s: %zu run%s ended in an error, which --min-pass does not excuse",
                    buffer_text(&name), rate.errors, plural(rate.errors));
    if (rate.not_run > 0)
        return FAIL(error, "%s: %zu of %zu runs did not finish", buffer_text(&name), rate.not_run,
                    runs);
    if (!rate.has_checks)
        return FAIL(error, "%s: no check was run, so --min-pass has nothing to judge",
                    buffer_text(&name));
    return rate.rate >= evaluation->min_pass ||
           FAIL(error, "%s: %zu of %zu passed, which is under --min-pass %g", buffer_text(&name),
                rate.passed, runs, evaluation->min_pass);
}

bool evaluation_check(const struct evaluation *evaluation, struct error *error)
{
    size_t failed = 0;
    for (size_t i = 0; i < evaluation->variant_count; i++) {
        const struct variant *variant = &evaluation->variants[i];
        if (evaluation->min_pass < 0)
            failed += totals_of(variant->results, evaluation_runs(evaluation)).failed;
        else if (!check_min_pass(evaluation, variant, error))
            return false;
    }
    if (failed > 0 && evaluation_is_bulk(evaluation))
        return FAIL(error, "%zu run%s failed; --min-pass sets the share that must pass", failed,
                    plural(failed));
    return failed == 0 || FAIL(error, "%zu script%s failed", failed, plural(failed));
}
