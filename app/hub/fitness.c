#include "app/hub/fitness.h"

#include "app/console.h"
#include "engine/base/text.h"
#include "engine/model/cache.h"
#include "engine/sched/quota.h"
#include "engine/text/prompt.h"

enum fitness fitness_judge(const struct model_file *file, struct error *reason)
{
    struct model_facts facts;
    struct tokenizer *tokenizer =
        model_check(file, &facts, reason) ? tokenizer_create(file->metadata, reason) : NULL;
    if (!tokenizer)
        return FIT_NOT;
    tokenizer_destroy(tokenizer);
    struct chat_template *parsed = prompt_load_template(file->metadata, NULL, reason);
    if (!parsed)
        return FIT_FOR_TEXT;
    chat_template_destroy(parsed);
    return FIT_FOR_CHAT;
}

uint64_t fitness_weights_size(const struct model_file *file)
{
    uint64_t size = 0;
    for (size_t i = 0; i < file->tensor_count; i++)
        size += file->tensors[i].size;
    return size;
}

uint64_t fitness_memory(void)
{
    return quota_memory(QUOTA_MEMBERSHIP, QUOTA_MOUNT);
}

void fitness_warn_of_size(const char *name, const char *path)
{
    struct error ignored; /* loading the model will report it */
    struct model_file *file = model_file_open(path, &ignored);
    uint64_t size = file ? fitness_weights_size(file) : 0, memory = fitness_memory();
    model_file_close(file);
    if (size > memory)
        console_note("%s has %s of weights and there is %s of memory, so it will run at the speed "
                     "of the disk; choose a smaller model or format",
                     name, text_of_size(size).text, text_of_size(memory).text);
}

void fitness_warn_of_context(const struct engine_config *config)
{
    struct error ignored; /* loading the model will report it */
    struct model_facts facts;
    struct model_file *file = model_file_open(config->model_path, &ignored);
    if (file && model_check(file, &facts, &ignored)) {
        size_t context = config->context ? config->context : facts.shape.trained_context;
        uint64_t weights = fitness_weights_size(file), memory = fitness_memory();
        uint64_t cache = size_max(config->sequences, 1) *
                         cache_size(&facts.shape, context, config->key_type, config->value_type);
        if (weights <= memory && cache > memory - weights)
            console_note("a full context of %zu tokens takes %s beside %s of weights, and there "
                         "is %s of memory; for long chats lower -c, or give -ctk q8_0 -ctv q8_0",
                         context, text_of_size(cache).text, text_of_size(weights).text,
                         text_of_size(memory).text);
    }
    model_file_close(file);
}
