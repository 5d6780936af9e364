#include "engine/grammar/grammar.h"

#include <stdlib.h>

#include "engine/base/json_any.h"
#include "engine/grammar/normalize.h"
#include "engine/grammar/regex.h"
#include "engine/grammar/rule_graph.h"

/* What text_append_printable leaves as it is. */
#define PRINTABLE_TEXT "[\\t\\n -~\\xA0-\\u{10FFFF}]*"

struct grammar_job {
    struct compilation compilation;
    enum grammar_mode mode;
    const json_t *schema;
    struct span pattern;
    struct grammar grammar;
};

static void compile_schema(void *context)
{
    struct grammar_job *job = context;
    struct normalizer normalizer = {.builder = {.compilation = &job->compilation,
                                                .generates = job->grammar.generates,
                                                .orders = job->mode == GRAMMAR_STRICT}};
    job->compilation.scope.loosens = job->mode == GRAMMAR_LOOSE;
    normalizer_start(&normalizer, job->schema);
    struct schema *root = schema_of_json(&normalizer.builder, job->schema);
    rule_graph_finish(&normalizer.builder, root);
    job->grammar.root = root;
}

static void compile_regex(void *context)
{
    struct grammar_job *job = context;
    struct compilation *compilation = &job->compilation;
    struct rule_builder builder = {.compilation = compilation};
    const struct automaton *automaton = regex_compile_whole(compilation, job->pattern);
    if (!automaton)
        compilation_refuse(compilation, "no text matches the pattern");
    if (job->grammar.generates)
        automaton = automaton_intersect(compilation, automaton,
                                        regex_compile_whole(compilation, span_of(PRINTABLE_TEXT)));
    job->grammar.text = rule_of_string(&builder, automaton, ANY_SIZE);
    if (!job->grammar.text)
        compilation_refuse(compilation, "the pattern needs a control character, and a reply may "
                                        "hold none but newline and tab");
}

static void explain_failure(const struct grammar_job *job, struct error *error)
{
    enum { PATH_SHOWN_MAX = 500 };
    const struct compilation *compilation = &job->compilation;
    error_set(error, "%s", compilation->cause.message);
    if (!compilation->failed_at.schema)
        return;
    SCOPED_BUFFER path = {0};
    schema_document_path(job->schema, compilation->failed_at, &path);
    if (!path.failed)
        error_prefix(error, "%.*s", PATH_SHOWN_MAX, buffer_text(&path));
}

static struct grammar *run(struct grammar_job *job, compilation_job *compile, struct error *error)
{
    job->grammar.generates = job->mode != GRAMMAR_VALIDATING;
    bool is_compiled = compilation_attempt(&job->compilation, compile, job);
    job->grammar.steps = job->compilation.steps;
    job->grammar.blocks = compilation_finish(&job->compilation);
    struct grammar *grammar = is_compiled ? malloc(sizeof *grammar) : NULL;
    if (grammar)
        return memcpy(grammar, &job->grammar, sizeof *grammar);
    if (is_compiled)
        job->compilation.failure = COMPILATION_NO_MEMORY;
    memory_blocks_free(job->grammar.blocks);
    if (job->compilation.failure == COMPILATION_NO_MEMORY)
        return FAIL_NULL_MEMORY(error);
    explain_failure(job, error);
    return NULL;
}

static struct grammar *compile_type_alone(const json_t *schema, struct error *error)
{
    json_t *type = json_object_get(schema, "type");
    json_auto_t *alone = json_pack("{s:O*}", "type", json_is_string(type) ? type : NULL);
    if (!alone)
        return FAIL_NULL_MEMORY(error);
    return run(&(struct grammar_job){.mode = GRAMMAR_LOOSE, .schema = alone}, compile_schema,
               error);
}

struct grammar *grammar_from_schema(const json_t *schema, enum grammar_mode mode,
                                    struct error *error)
{
    struct grammar_job job = {.mode = mode, .schema = schema};
    struct grammar *grammar = run(&job, compile_schema, error);
    if (grammar || mode != GRAMMAR_LOOSE || job.compilation.failure == COMPILATION_NO_MEMORY)
        return grammar;
    grammar = compile_type_alone(schema, error);
    if (grammar)
        grammar->steps += job.grammar.steps;
    return grammar;
}

static bool check_size(struct span source, struct error *error)
{
    return source.size <= GRAMMAR_SOURCE_BYTES_MAX ||
           FAIL(error, "larger than %d bytes", GRAMMAR_SOURCE_BYTES_MAX);
}

struct grammar *grammar_from_schema_text(struct span text, enum grammar_mode mode,
                                         struct error *error)
{
    if (mode != GRAMMAR_LOOSE && !check_size(text, error))
        return NULL;
    json_auto_t *schema = json_parse_any(text, error);
    return schema ? grammar_from_schema(schema, mode, error) : NULL;
}

struct grammar *grammar_from_regex(struct span pattern, enum grammar_mode mode, struct error *error)
{
    if (!check_size(pattern, error))
        return NULL;
    return run(&(struct grammar_job){.mode = mode, .pattern = pattern}, compile_regex, error);
}

size_t grammar_steps(const struct grammar *grammar)
{
    return grammar->steps;
}

void grammar_destroy(struct grammar *grammar)
{
    if (grammar)
        memory_blocks_free(grammar->blocks);
    free(grammar);
}
