/* Sets and reads options by the names of their flags, as the table describes them. */
#pragma once

#include "app/options/option_table.h"

const struct option *option_find(const char *flag, enum command command, struct error *error);

/* The option's slot in option_sources. Flags that set the same field share one. */
size_t option_index(const struct option *option);

/* Whether an argument after a flag whose value is optional is that value. */
bool option_takes(const struct option *option, const char *text);

/* These validate `value`, and store it unless a stronger source has set the option. It is null for
 * a switch. A failure changes nothing, and its message does not name the flag. */
bool options_set(struct options *options, enum option_source source, const struct option *option,
                 const char *value, struct error *error);
bool model_choice_set(struct model_choice *choice, enum option_source source, const char *flag,
                      const char *value, struct error *error);
bool generation_set(struct generation_settings *settings, enum option_source source,
                    const char *flag, const char *value, struct error *error);

/* In these two, `flag` is one of the chat's, and `group` the first member of its struct. */
enum option_source option_source_of(const struct option_sources *group, const char *flag);
void option_append_value(const struct option_sources *group, const char *flag, struct buffer *out);

/* A seed short enough to type again. */
uint64_t option_random_seed(void);

typedef bool text_reader(const char *path, struct buffer *text, struct error *error);

/* Appends the values of a repeated flag with `separator` between them. If `read` is not null, they
 * name the files whose texts are joined. */
bool text_list_join(const struct text_list *list, text_reader *read, const char *separator,
                    struct buffer *out, struct error *error);
