/* The settings that `vitro tune --save` keeps for one model on one machine, and the "vitro-tuned"
 * JSON files that store them. They only replace defaults: every other source overrides them. */
#pragma once

#include "app/base/paths.h"
#include "app/options/model_choice.h"

enum tuned_flag {
    TUNED_THREADS,
    TUNED_PINNING,
    TUNED_BATCH,
    TUNED_DRAFTING,
    TUNED_KEY_TYPE,
    TUNED_VALUE_TYPE,
    TUNED_FLAG_COUNT,
};

/* Each flag's value as it would be typed, or empty if it is not set. */
struct tuned_settings {
    char values[TUNED_FLAG_COUNT][OPTION_WORD_MAX];
};

bool tuned_is_empty(const struct tuned_settings *settings);
bool tuned_changes_text(const struct tuned_settings *settings);

/* Sets in `settings` all that `more` sets. */
void tuned_merge(struct tuned_settings *settings, const struct tuned_settings *more);

struct tuned_text {
    char text[TUNED_FLAG_COUNT * 2 * OPTION_WORD_MAX];
};

/* As flags: "-t 4 --draft off". */
struct tuned_text tuned_describe(const struct tuned_settings *settings);

/* A new object with the long flags' names as keys. Null when memory runs out. */
json_t *tuned_to_json(const struct tuned_settings *settings);

/* Whether anything but a default has decided the flag. */
bool tuned_is_overridden(const struct model_choice *choice, enum tuned_flag flag);

/* The tunable flags on the command line, except those that equal their defaults. */
struct tuned_settings tuned_given(const struct model_choice *choice);

/* Sets the flags that are not overridden, and drops the others from `settings`. */
void tuned_apply(struct tuned_settings *settings, struct model_choice *choice);

/* Gives those flags their defaults again, unless they have been overridden since. */
void tuned_undo(const struct tuned_settings *settings, struct model_choice *choice);

/* `model` and `machine` are untrusted, and only for display: matching goes by the file's name. */
struct tuned_file {
    char model[512], machine[512];
    struct tuned_settings settings;
};

/* The folder of all such files. */
bool tuned_folder(struct path *folder, struct error *error);

/* Where the file for the model at `model_path` belongs, on this machine with the calling thread's
 * affinity mask and quota. Fills in the names of `file`, and empties its settings. */
bool tuned_locate(const char *model_path, const struct model_choice *choice, struct path *path,
                  struct tuned_file *file, struct error *error);

bool tuned_file_parse(struct tuned_file *file, struct span text, struct error *error);
bool tuned_file_read(struct tuned_file *file, const char *path, struct error *error);
bool tuned_file_write(const struct tuned_file *file, const char *path, struct error *error);

/* Leaves `settings` alone if there is no file for this model and machine, or on failure. */
bool tuned_load(const char *model_path, const struct model_choice *choice,
                struct tuned_settings *settings, struct error *error);
