/* Recognizes the files that vitro reads and writes, by their content and their name. */
#pragma once

#include <stdbool.h>

enum file_kind {
    FILE_OTHER, /* also one that is missing, empty, unreadable or not a regular file */
    FILE_GGUF,
    FILE_CHECKPOINT, /* weights in another format, or a file that belongs with them */
    FILE_DATABASE,
    FILE_CHAT,        /* exported as JSON or Markdown */
    FILE_CHAT_SCRIPT, /* exported as a script, with no checks added since */
    FILE_SCRIPT,
    FILE_RECORDING,
    FILE_PROFILE,
    FILE_TRACE,
};

/* Reads only the two ends of the file. Do not call it on a database that this process has open:
 * closing any descriptor of a file drops SQLite's locks on it. */
enum file_kind file_kind_of(const char *path);

/* For messages: "a model", "a recording". */
const char *file_kind_name(enum file_kind kind);

/* Whether a model's name starts with /, ./, ../ or ~/, or ends in .gguf or .safetensors. */
bool is_model_path(const char *name);

/* The same, or whether it names an existing GGUF file or checkpoint folder. */
bool is_local_model_name(const char *name);
