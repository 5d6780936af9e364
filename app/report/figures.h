/* The numbers that a report shows, each defined once for the text, the page and the CSV. */
#pragma once

#include "app/report/comparison.h"

enum figure_owner {
    OF_VIEW,
    OF_PHASE,
    OF_KERNEL,
    OF_THREAD,
};

enum figure_style {
    STYLE_COUNT, /* this and the next two read a uint64_t; the rest read a double */
    STYLE_BYTES,
    STYLE_CEILING, /* shown in billions */
    STYLE_NUMBER,
    STYLE_SECONDS,
    STYLE_MILLISECONDS,
    STYLE_PER_TOKEN, /* seconds, divided by the phase's tokens and shown in milliseconds */
    STYLE_OF_PHASE,  /* seconds, divided by the phase's and shown in percent */
    STYLE_PERCENT,
    STYLE_TIMES,
    STYLE_BILLIONS,
};

/* A table of them ends with a null key. */
struct report_figure {
    const char *key; /* in CSV */
    const char *label;
    enum figure_owner owner;
    size_t offset;
    enum figure_style style;
    enum { SHOWN_ALWAYS, SHOWN_UNLESS_ZERO } shown;
};

extern const struct report_figure run_figures[], phase_figures[], kernel_figures[],
    balance_figures[], thread_figures[];
extern const struct report_figure figure_speed, figure_kernel_time;

/* The phase, kernel or thread that a figure is read for. */
struct subject {
    enum profile_phase phase;
    const char *kernel;
    size_t thread;
};

/* Over the records that have the figure; all zero if none does. */
struct sample_moments figure_spread(const struct report_figure *figure,
                                    const struct profile_file *records, size_t count,
                                    struct subject subject);

static inline struct sample_moments figure_of_run(const struct report_figure *figure,
                                                  const struct report_run *run,
                                                  struct subject subject)
{
    return figure_spread(figure, run->records, run->count, subject);
}

struct figure_text {
    char text[48];
};

struct figure_text figure_format(enum figure_style style, double value);
