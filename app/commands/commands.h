/* The subcommands. Each returns the program's exit status; with STATUS_FAILED or STATUS_USAGE it
 * has filled `error`, which main prints. */
#pragma once

#include "app/base/exit_status.h"
#include "app/options/model_choice.h"

#define FAIL_USAGE(error, ...) (error_set((error), __VA_ARGS__), STATUS_USAGE)

enum status command_chat(const struct options *options, struct error *error);
enum status command_answer(const struct options *options, struct error *error);
enum status command_replay(const struct options *options, struct error *error);
enum status command_serve(const struct options *options, struct error *error);
enum status command_chats(const struct options *options, struct error *error);
enum status command_top(const struct options *options, struct error *error);
enum status command_report(const struct options *options, struct error *error);
enum status command_models(const struct options *options, struct error *error);
enum status command_suggest(const struct options *options, struct error *error);
enum status command_completion(const struct options *options, struct error *error);
enum status command_bench(const struct options *options, struct error *error);
enum status command_tune(const struct options *options, struct error *error);
enum status command_inspect(const struct options *options, struct error *error);
enum status command_perplexity(const struct options *options, struct error *error);
enum status command_pull(const struct options *options, struct error *error);
enum status command_quantize(const struct options *options, struct error *error);
enum status command_template(const struct options *options, struct error *error);
enum status command_tokenize(const struct options *options, struct error *error);
