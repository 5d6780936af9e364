#include "app/chat/retrieval.h"

#include "app/base/write.h"
#include "app/chat/attach.h"
#include "app/index/index.h"
#include "app/index/sources.h"
#include "engine/base/json_file.h"
#include "engine/base/text.h"

#define PREAMBLE "These passages from the user's files may help with the question after them.\n\n"

enum { PASSAGE_TOKENS = 3000 /* a CPU takes some 30 seconds to read them with a 3B model */ };

/* Half of what the rest of the message leaves of the context, at most. */
static size_t token_budget(const struct engine *engine, const struct question *question)
{
    size_t context = attach_context(engine);
    size_t used = attach_count_tokens(engine, buffer_text(&question->text));
    if (engine_info(engine)->context == 0)
        return PASSAGE_TOKENS;
    return size_min(PASSAGE_TOKENS, (context - size_min(used, context)) / 2);
}

/* The hits that go to the model. */
struct selection {
    const struct index_hit *hits[INDEX_HITS_MAX]; /* by file, the best file first, and by line */
    size_t count;
};

static void select_hit(struct selection *selection, const struct index_hit *hit)
{
    size_t at = 0;
    while (at < selection->count && selection->hits[at]->file != hit->file)
        at++;
    while (at < selection->count && selection->hits[at]->file == hit->file &&
           selection->hits[at]->number < hit->number)
        at++;
    for (size_t i = selection->count++; i > at; i--)
        selection->hits[i] = selection->hits[i - 1];
    selection->hits[at] = hit;
}

/* Appends the hits from `*next` on that follow each other in a file, as one passage. */
static json_t *append_passage(const struct selection *selection, size_t *next, struct buffer *out)
{
    const struct index_hit *first = selection->hits[*next];
    SCOPED_BUFFER text = {0}, label = {0};
    for (size_t number = first->number; *next < selection->count; ++*next, number++) {
        const struct index_hit *hit = selection->hits[*next];
        if (hit->file != first->file || hit->number != number)
            break;
        buffer_append(&text, hit->text.data, hit->text.size);
    }
    while (text.size > 0 && text.data[text.size - 1] == '\n')
        buffer_truncate(&text, text.size - 1);
    size_t end_line = first->line;
    for (size_t i = 0; i < text.size; i++)
        end_line += text.data[i] == '\n';
    buffer_printf(&label, "%s:%zu", first->file, first->line);
    attach_append_block(out, buffer_text(&label), buffer_text(&text));
    out->failed |= text.failed || label.failed;
    return json_pack("{so sI sI}", "file", json_of_text(first->file), "line",
                     (json_int_t)first->line, "end_line", (json_int_t)end_line);
}

/* Replaces `text`, and returns the list of its passages. */
static json_t *write_passages(const struct selection *selection, struct buffer *text)
{
    json_t *passages = json_array();
    buffer_truncate(text, 0);
    buffer_append_text(text, PREAMBLE);
    for (size_t next = 0; next < selection->count;)
        passages = json_with_item(passages, append_passage(selection, &next, text));
    return passages;
}

static bool is_duplicate(const struct selection *selection, const struct index_hit *hit)
{
    for (size_t i = 0; i < selection->count; i++)
        if (strcmp(selection->hits[i]->text.data, hit->text.data) == 0)
            return true;
    return false;
}

/* Takes the best hits, until a few have not fitted. */
static struct selection select_hits(const struct engine *engine, const struct index_hits *hits,
                                    size_t budget)
{
    enum { SKIPPED_MAX = 4 };
    struct selection selection = {0};
    SCOPED_BUFFER text = {0};
    for (size_t i = 0, skipped = 0; i < hits->count && skipped < SKIPPED_MAX; i++) {
        if (is_duplicate(&selection, &hits->items[i]))
            continue;
        struct selection larger = selection;
        select_hit(&larger, &hits->items[i]);
        json_decref(write_passages(&larger, &text));
        if (attach_count_tokens(engine, buffer_text(&text)) <= budget)
            selection = larger;
        else
            skipped++;
    }
    return selection;
}

static bool put_before_text(const struct selection *selection, struct question *question,
                            struct error *error)
{
    struct buffer text = {0};
    question->passages = write_passages(selection, &text);
    question->passages_end = text.size;
    question->typed += text.size;
    buffer_append_text(&text, buffer_text(&question->text));
    buffer_free(&question->text);
    question->text = text;
    return (question->passages && !text.failed) || FAIL_MEMORY(error);
}

static bool find_hits(const struct retrieval *retrieval, const struct question *question,
                      struct index_summary *summary, struct index_hits *hits, struct error *error)
{
    const char *questions[QUERY_QUESTIONS] = {question_typed(question)};
    const struct turn *turn = retrieval->parent;
    for (size_t i = 1; i < QUERY_QUESTIONS && turn; i++, turn = turn->parent)
        questions[i] = question_typed(&turn->question);
    if (!index_is_of(*retrieval->index, question->sources)) {
        index_destroy(*retrieval->index);
        *retrieval->index = index_create(question->sources, retrieval->in_memory);
    }
    struct index *index = *retrieval->index;
    struct query query = {0};
    if (!index || !query_build(&query, questions))
        return FAIL_MEMORY(error);
    do {
        index_hits_free(hits);
        if (index_refresh(index, retrieval->progress, summary, error) &&
            index_search(index, &query, hits, error))
            return true;
    } while (index_recover(index));
    return false;
}

static void describe(const json_t *sources, const struct index_summary *summary,
                     const struct index_hits *hits, struct buffer *note)
{
    for (size_t i = 0; i < json_array_size(sources); i++) {
        const char *path = json_text_field(json_array_get(sources, i), "path");
        if (!path_is_present(path))
            buffer_printf(note, "Not searched, since it is gone: %s\n", path);
    }
    if (summary->indexed == summary->files && summary->files > 0)
        buffer_printf(note, "Indexed %zu file%s (%s).\n", summary->files, plural(summary->files),
                      text_of_size(summary->bytes).text);
    else if (summary->indexed > 0)
        buffer_printf(note, "Indexed %zu new or changed file%s, of %zu.\n", summary->indexed,
                      plural(summary->indexed), summary->files);
    if (summary->unreadable > 0)
        buffer_printf(note, "Files or folders that could not be read: %zu.\n", summary->unreadable);
    if (hits->count == 0)
        buffer_append_text(note, "There is no text to search, so the model gets no passages.\n");
    else if (!hits->matched)
        buffer_append_text(note, "No passage matches, so the model gets the start of the files.\n");
}

bool retrieval_add_passages(const struct retrieval *retrieval, struct question *question,
                            struct error *error)
{
    if (question->text.failed)
        return FAIL_MEMORY(error);
    if (!question->sources)
        return true;
    struct index_summary summary;
    SCOPED(index_hits_free) struct index_hits hits = {0};
    if (!find_hits(retrieval, question, &summary, &hits, error))
        return false;
    describe(question->sources, &summary, &hits, retrieval->note);
    if (hits.count == 0)
        return true;
    struct selection selection =
        select_hits(retrieval->engine, &hits, token_budget(retrieval->engine, question));
    if (selection.count == 0)
        return FAIL(error,
                    "the context of %zu tokens has no room for a passage of the files (see -c)",
                    attach_context(retrieval->engine));
    return put_before_text(&selection, question, error);
}

void retrieval_append_passages(const struct question *question, struct buffer *out)
{
    if (!question->passages)
        return;
    buffer_append_text(out, "Passages from ");
    sources_append_names(question->sources, out);
    buffer_append_text(out, " (too large to attach whole): ");
    question_append_label(&(struct question){.passages = question->passages}, out);
    buffer_append_text(out, "\n");
}
