#include "engine/bench/kernel_bench.h"

#include "engine/base/common.h"

static const char *const kernel_names[] = {
    [TRIAL_MEMORY] = "memory read",
    [TRIAL_INTEGERS] = "integer peak",
    [TRIAL_FLOATS] = "float peak",
    [TRIAL_PRODUCT] = "product",
    [TRIAL_BLAS] = "OpenBLAS sgemm",
    [TRIAL_ATTENTION] = "attention",
    [TRIAL_PLAIN_ATTENTION] = "plain attention",
};

static const size_t product_tokens[] = {1, 4, TOKEN_BLOCK};
static const size_t attention_tokens[] = {1, 12};

struct section {
    const struct survey *survey;
    const char *isa;
    const struct kernels *kernels;
    struct rate ceilings[TRIAL_FLOATS + 1];
};

static void hold_against(struct survey_row *row, enum trial_kind kind, double rate, double ceiling)
{
    if (ceiling > 0 && rate / ceiling > row->of_ceiling) {
        row->ceiling = kernel_names[kind];
        row->of_ceiling = rate / ceiling;
    }
}

static struct rate measure(const struct section *section, const struct trial *trial)
{
    return testbed_measure(section->survey->testbed, trial, section->survey->runs);
}

static void report(const struct section *section, enum trial_kind kind, enum quant_type type,
                   size_t tokens)
{
    const struct trial trial = {kind, section->kernels, quant_format_of(type), tokens, 0};
    struct survey_row row = {section->isa,
                             kernel_names[kind],
                             trial.format->name,
                             tokens,
                             measure(section, &trial),
                             "",
                             0};
    enum trial_kind peak = quant_is_float(trial.format) ? TRIAL_FLOATS : TRIAL_INTEGERS;
    hold_against(&row, TRIAL_MEMORY, row.rate.bytes_per_second,
                 section->ceilings[TRIAL_MEMORY].bytes_per_second);
    hold_against(&row, peak, row.rate.operations_per_second,
                 section->ceilings[peak].operations_per_second);
    section->survey->report(section->survey->context, &row);
}

/* Each section measures its own ceilings, since a shared machine's speed drifts. Code that has no
 * probes is held against the best that the CPU can do. */
static struct section begin_section(const struct survey *survey, const char *isa,
                                    const struct kernels *kernels)
{
    struct section section = {.survey = survey, .isa = isa, .kernels = kernels};
    const struct kernels *prober =
        kernels->probe_memory ? kernels : instruction_set_find(NULL)->kernels;
    for (enum trial_kind kind = 0; prober->probe_memory && kind <= TRIAL_FLOATS; kind++) {
        section.ceilings[kind] =
            measure(&section, &(struct trial){.kind = kind, .kernels = prober});
        survey->report(survey->context, &(struct survey_row){isa, kernel_names[kind], "", 0,
                                                             section.ceilings[kind], "", 0});
    }
    return section;
}

void survey_kernels(const struct survey *survey, const struct instruction_set *isa)
{
    struct section section = begin_section(survey, isa->name, isa->kernels);
    for (enum quant_type type = 0; type < QUANT_TYPE_LIMIT; type++) {
        const struct quant_format *format = quant_format_of(type);
        /* Batches of floats are OpenBLAS's. */
        size_t sizes = !format ? 0 : quant_is_float(format) ? 1 : COUNT_OF(product_tokens);
        for (size_t i = 0; i < sizes; i++)
            report(&section, TRIAL_PRODUCT, type, product_tokens[i]);
    }
    for (size_t i = 0; i < COUNT_OF(attention_tokens); i++)
        report(&section, TRIAL_ATTENTION, QUANT_F16, attention_tokens[i]);
}

void survey_baselines(const struct survey *survey)
{
    struct section section = begin_section(survey, "baseline", instruction_set_find(NULL)->kernels);
    for (size_t i = 0; i < COUNT_OF(product_tokens); i++)
        report(&section, TRIAL_BLAS, QUANT_F32, product_tokens[i]);
    for (size_t i = 0; i < COUNT_OF(attention_tokens); i++)
        report(&section, TRIAL_PLAIN_ATTENTION, QUANT_F32, attention_tokens[i]);
}
