/* Ranks the passages of an index. FTS5 finds each term, and the scores are summed here, because
 * its own bm25() can neither weigh terms nor count a match elsewhere in the same file. */
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "app/index/index.h"
#include "app/index/index_database.h"
#include "app/index/passages.h"
#include "app/index/synonyms.h"
#include "engine/base/text.h"

static const double column_weights[COLUMN_COUNT] = {
    [COLUMN_TEXT] = 1, [COLUMN_NAME] = 1.5, [COLUMN_HEADINGS] = 2};

/* BM25's k1. Passages are of much the same length, so there is no b. */
static const double SATURATION = 1.2;

/* What a term counts for in a passage that lacks it, if a neighbour or the file has it. */
static const double NEIGHBOUR_SHARE = 0.5;
static const double FILE_SHARE = 1.4;

/* A term that is all over a file says less about which of its passages is meant. */
static const double SPREAD_DISCOUNT = 0.6;

/* A word that has synonyms is two terms: itself, and any of its group. */
static const double EXACT_WEIGHT = 0.7, SYNONYM_WEIGHT = 0.8;

/* Below 1, so that one rare word does not outweigh several others. */
static const double RARITY_POWER = 0.7;

/* Documentation is the likeliest to hold an answer, and tests and deep folders the least. */
static const double PROSE_WEIGHT = 1.25, TEST_WEIGHT = 0.7, SUBFOLDER_WEIGHT = 0.95;

/* Passages are short, and an answer often continues in the next one. So this many of the best hits
 * are each followed by their next passage. */
enum { CONTINUED_HITS = 5 };

struct ranked_file {
    int64_t id;
    const struct source_file *file;
    size_t first, count; /* its passages, among all */
    double weight;
    size_t matching; /* its passages that have the present term */
};

struct passage_ranking {
    struct ranked_file *files; /* by id */
    size_t file_count, passage_count;
    double *scores;
    double *frequencies; /* of the present term, weighted by column */
};

static void ranking_free(struct passage_ranking *ranking)
{
    free(ranking->files);
    free(ranking->scores);
    free(ranking->frequencies);
}

static int compare_ids(const void *one, const void *other)
{
    const struct ranked_file *a = one, *b = other;
    return (a->id > b->id) - (a->id < b->id);
}

static double weight_of_file(const char *name)
{
    if (passages_are_prose(name))
        return PROSE_WEIGHT;
    double weight = text_after(name, "test") || strstr(name, "/test") ? TEST_WEIGHT : 1;
    for (; (name = strchr(name, '/')); name++)
        weight *= SUBFOLDER_WEIGHT;
    return weight;
}

static bool ranking_init(struct passage_ranking *ranking, const struct index *index)
{
    if (!(ranking->files = calloc(index->list.count + 1, sizeof *ranking->files)))
        return false;
    for (size_t i = 0; i < index->list.count; i++) {
        const struct source_file *file = &index->list.files[i];
        struct indexed_file row = index->rows[i];
        if (row.passages > 0)
            ranking->files[ranking->file_count++] =
                (struct ranked_file){row.id, file, ranking->passage_count, row.passages,
                                     .weight = weight_of_file(file->name)};
        ranking->passage_count += row.passages;
    }
    qsort(ranking->files, ranking->file_count, sizeof *ranking->files, compare_ids);
    ranking->scores = calloc(ranking->passage_count + 1, sizeof(double));
    ranking->frequencies = calloc(ranking->passage_count + 1, sizeof(double));
    return ranking->scores && ranking->frequencies;
}

/* Adds the matches of one word to a ranking, in the order of their ids. */
struct word_tally {
    struct ranked_file *file, *end;
    double *frequencies;
};

/* tally(search, pointer) adds a row. It is never true, since returning the rows is far slower. */
static void sql_tally(const Fts5ExtensionApi *api, Fts5Context *row, sqlite3_context *context,
                      int count, sqlite3_value **values)
{
    struct word_tally *tally = count == 1 ? sqlite3_value_pointer(values[0], "tally") : NULL;
    if (!tally)
        return;
    int64_t id = api->xRowid(row), file_id = id >> PASSAGE_NUMBER_BITS;
    size_t number = (size_t)(id & ((1 << PASSAGE_NUMBER_BITS) - 1));
    while (tally->file < tally->end && tally->file->id < file_id)
        tally->file++;
    /* Another process may have added a file since the refresh. */
    if (tally->file == tally->end || tally->file->id != file_id || number >= tally->file->count)
        return;
    double *frequency = &tally->frequencies[tally->file->first + number];
    tally->file->matching += *frequency == 0;
    Fts5PhraseIter matches;
    int column, offset, result = api->xPhraseFirst(row, 0, &matches, &column, &offset);
    while (result == SQLITE_OK && column >= 0 && column < COLUMN_COUNT) {
        *frequency += column_weights[column];
        api->xPhraseNext(row, &matches, &column, &offset);
    }
    if (result != SQLITE_OK)
        sqlite3_result_error_code(context, result);
}

static void add_tally_function(struct index *index)
{
    fts5_api *api = NULL;
    sqlite3_stmt *statement = index_prepare(index, "SELECT fts5(?)");
    sqlite3_bind_pointer(statement, 1, (void *)&api, "fts5_api_ptr", NULL);
    index_step(index, statement);
    sqlite3_finalize(statement);
    index_check(index,
                api ? api->xCreateFunction(api, "tally", NULL, sql_tally, NULL) : SQLITE_ERROR);
}

static void add_frequencies(struct index *index, sqlite3_stmt *match, struct span word,
                            struct passage_ranking *ranking)
{
    struct word_tally tally = {ranking->files, ranking->files + ranking->file_count,
                               ranking->frequencies};
    sqlite3_bind_text(match, 1, word.data, (int)word.size, SQLITE_STATIC);
    sqlite3_bind_pointer(match, 2, &tally, "tally", NULL);
    index_step(index, match);
}

static double saturate(double frequency)
{
    return frequency * (SATURATION + 1) / (frequency + SATURATION);
}

static void score_file(struct passage_ranking *ranking, const struct ranked_file *file,
                       double weight)
{
    const double *frequencies = ranking->frequencies + file->first;
    double in_file = FILE_SHARE * sqrt((double)file->matching / (double)file->count);
    double in_passage = 1 - SPREAD_DISCOUNT * (double)file->matching / (double)(file->count + 2);
    for (size_t i = 0; file->matching > 0 && i < file->count; i++) {
        bool is_near =
            (i > 0 && frequencies[i - 1] > 0) || (i + 1 < file->count && frequencies[i + 1] > 0);
        double own = frequencies[i] > 0 ? saturate(frequencies[i]) : is_near * NEIGHBOUR_SHARE;
        ranking->scores[file->first + i] += weight * file->weight * (own * in_passage + in_file);
    }
}

/* BM25's inverse document frequency, rounded so that it is the same with every libm. */
static double rarity(size_t found, size_t total)
{
    double inverse_frequency = log(((double)total + 1) / ((double)found + 0.5));
    return round(1024 * pow(inverse_frequency, RARITY_POWER) + 1) / 1024;
}

/* Rarity among files counts too, since a module's own word is in many passages but few files.
 * False if no passage has the term. */
static bool score_term(struct passage_ranking *ranking, double weight)
{
    size_t passages = 0, files = 0;
    for (size_t i = 0; i < ranking->file_count; i++) {
        passages += ranking->files[i].matching;
        files += ranking->files[i].matching > 0;
    }
    weight *= sqrt(rarity(passages, ranking->passage_count) * rarity(files, ranking->file_count));
    for (size_t i = 0; i < ranking->file_count; i++)
        score_file(ranking, &ranking->files[i], weight);
    return files > 0;
}

static void clear_frequencies(struct passage_ranking *ranking)
{
    memset(ranking->frequencies, 0, ranking->passage_count * sizeof(double));
    for (size_t i = 0; i < ranking->file_count; i++)
        ranking->files[i].matching = 0;
}

/* False if no word was found. */
static bool score_words(struct index *index, const struct query *query,
                        struct passage_ranking *ranking)
{
    add_tally_function(index);
    sqlite3_stmt *match =
        index_prepare(index, "SELECT 1 FROM search WHERE search MATCH '\"' || ? || '\"'"
                             "  AND tally(search, ?) ORDER BY rowid");
    bool matched = false;
    for (const struct query_word *word = query->words; word < query->words + query->count; word++) {
        struct span synonyms[SYNONYMS_MAX];
        size_t count = synonyms_of(span_of(word->text), synonyms);
        clear_frequencies(ranking);
        add_frequencies(index, match, span_of(word->text), ranking);
        matched |= score_term(ranking, word->weight * (count > 0 ? EXACT_WEIGHT : 1));
        for (size_t i = 0; i < count; i++)
            add_frequencies(index, match, synonyms[i], ranking);
        if (count > 0)
            matched |= score_term(ranking, word->weight * SYNONYM_WEIGHT);
    }
    sqlite3_finalize(match);
    return matched;
}

/* For a question such as "What is this?": a README first, and then the files nearest the top. */
static void score_beginnings(struct passage_ranking *ranking)
{
    for (size_t i = 0; i < ranking->file_count; i++) {
        const struct ranked_file *file = &ranking->files[i];
        const char *name = file->file->name;
        double score = strncasecmp(name, "readme", strlen("readme")) == 0 ? INDEX_HITS_MAX : 1;
        for (; (name = strchr(name, '/')); name++)
            score /= 2;
        for (size_t number = 0; number < file->count; number++)
            ranking->scores[file->first + number] = score / (double)(number + 1);
    }
}

struct scored_passage {
    const struct ranked_file *file;
    size_t number;
    double score;
};

static bool is_better(struct scored_passage a, struct scored_passage b)
{
    if (a.score != b.score)
        return a.score > b.score;
    return a.file == b.file ? a.number < b.number : a.file->file->rank < b.file->file->rank;
}

static size_t choose_best(const struct passage_ranking *ranking,
                          struct scored_passage best[INDEX_HITS_MAX + 1])
{
    size_t count = 0;
    for (const struct ranked_file *file = ranking->files;
         file < ranking->files + ranking->file_count; file++) {
        for (size_t number = 0; number < file->count; number++) {
            struct scored_passage candidate = {file, number, ranking->scores[file->first + number]};
            if (candidate.score == 0)
                continue;
            size_t at = count;
            for (; at > 0 && is_better(candidate, best[at - 1]); at--)
                best[at] = best[at - 1];
            best[at] = candidate;
            count = size_min(count + 1, INDEX_HITS_MAX);
        }
    }
    return count;
}

/* Does nothing if the passage is among the hits, or they are full. */
static void add_hit(struct index *index, sqlite3_stmt *row, const struct ranked_file *file,
                    size_t number, struct index_hits *hits)
{
    for (size_t i = 0; i < hits->count; i++)
        if (hits->items[i].file == file->file->label && hits->items[i].number == number)
            return;
    sqlite3_bind_int64(row, 1, file->id << PASSAGE_NUMBER_BITS | (int64_t)number);
    if (hits->count == INDEX_HITS_MAX || !index_step(index, row))
        return;
    struct index_hit *hit = &hits->items[hits->count++];
    *hit =
        (struct index_hit){file->file->label, number, .line = (size_t)sqlite3_column_int64(row, 0)};
    buffer_append_text(&hit->text, index_column(row, 1).data);
    if (hit->text.failed)
        index_check(index, SQLITE_NOMEM);
    else if (hit->text.size == 0 || text_valid_length(buffer_span(&hit->text)) < hit->text.size)
        index_check(index, SQLITE_CORRUPT);
    sqlite3_reset(row);
}

static void read_hits(struct index *index, const struct passage_ranking *ranking,
                      struct index_hits *hits)
{
    struct scored_passage best[INDEX_HITS_MAX + 1];
    size_t count = choose_best(ranking, best);
    sqlite3_stmt *row = index_prepare(index, "SELECT line, text FROM passages WHERE id = ?");
    for (size_t i = 0; i < count; i++) {
        add_hit(index, row, best[i].file, best[i].number, hits);
        if (i < CONTINUED_HITS && best[i].number + 1 < best[i].file->count)
            add_hit(index, row, best[i].file, best[i].number + 1, hits);
    }
    sqlite3_finalize(row);
}

bool index_search(struct index *index, const struct query *query, struct index_hits *hits,
                  struct error *error)
{
    struct passage_ranking ranking = {0};
    bool has_memory = ranking_init(&ranking, index);
    if (has_memory) {
        index_execute(index, "BEGIN");
        hits->matched = score_words(index, query, &ranking);
        if (!hits->matched)
            score_beginnings(&ranking);
        read_hits(index, &ranking, hits);
    }
    ranking_free(&ranking);
    return has_memory ? index_end(index, error) : FAIL_MEMORY(error);
}

void index_hits_free(struct index_hits *hits)
{
    while (hits->count > 0)
        buffer_free(&hits->items[--hits->count].text);
}
