#include "app/hub/side_files.h"

#include <ctype.h>
#include <stdlib.h>

#include "app/base/paths.h"
#include "app/hub/choose.h"
#include "engine/import/model_open.h"
#include "engine/model/model_load.h"

/* Some words mark a side file wherever they occur. Others also occur in the names of models, such
 * as Qwen-MTP-Q4_K_M.gguf or llama-lora-merged.gguf: a file with one of those is a side file only
 * if the repository has a model with fewer of them. */
enum {
    SCORE_OWN_WORD = 1,       /* for a word that the repository's name has too */
    SCORE_FOREIGN_WORD = 100, /* for any other */
    SCORE_CERTAIN = 1000000,
    WHOLE_MODEL_BYTES_MIN = 100 * 1000 * 1000,
};

enum marker_trait {
    STRONG = 1,    /* certain, unless the repository's name has the word */
    AS_PREFIX = 2, /* certain at the start of a file's name, where llama.cpp puts it */
    IN_MODELS = 4, /* it also names whole models, which their size gives away */
};

static const struct side_marker {
    const char *word, *kind;
    unsigned traits;
} markers[] = {
    {"mtp", "a drafter", AS_PREFIX | IN_MODELS},
    {"assistant", "a drafter", IN_MODELS},
    {"dflash", "a drafter", STRONG | AS_PREFIX},
    {"dspark", "a drafter", STRONG},
    {"eagle3", "a drafter", STRONG | AS_PREFIX},
    {"eagle", "a drafter", 0},
    {"draft", "a drafter", STRONG},
    {"drafter", "a drafter", STRONG},
    {"lora", "a LoRA adapter", 0},
    {"adapter", "a LoRA adapter", 0},
    {"projector", "a projector", STRONG},
    {"vision", "a projector", 0},
    {"clip", "a projector", 0},
};

/* How strongly a name suggests a side file. */
struct side_score {
    unsigned score;
    const char *kind;
    bool may_be_whole; /* its only such word is one that is also IN_MODELS */
};

/* Where `word` occurs in the text, in any case, perhaps with a number or a plural s; or null. */
static const char *find_word(const char *text, const char *word)
{
    for (const char *at = text; (at = strcasestr(at, word)); at++) {
        const char *end = at + strlen(word);
        end += tolower((unsigned char)*end) == 's' ? 1 : strspn(end, "0123456789");
        if ((at == text || !isalnum((unsigned char)at[-1])) && !isalnum((unsigned char)*end))
            return at;
    }
    return NULL;
}

static bool names_folder(const char *path, const char *word)
{
    for (const char *at = path; (at = find_word(at, word)); at += strlen(word)) {
        if ((at == path || at[-1] == '/') && at[strcspn(at, "/-_. ")] == '/')
            return true;
    }
    return false;
}

/* Q4_K_M, IQ3_XS, TQ1_0 and the like: the formats that are made with an importance matrix. */
static bool names_quantized_format(const char *path)
{
    return find_word(path, "q") || find_word(path, "iq") || find_word(path, "tq");
}

static struct side_score score_name(const char *path, const struct hub_name *name)
{
    const char *file = basename(path);
    if (strcasestr(path, "mmproj"))
        return (struct side_score){SCORE_CERTAIN, "a projector", false};
    if (strcasestr(path, "imatrix") &&
        (!names_quantized_format(path) || strcasestr(file, "imatrix") == file))
        return (struct side_score){SCORE_CERTAIN, "an importance matrix", false};
    struct side_score found = {0};
    if (path_ends_with(file, ".imatrix.gguf"))
        found = (struct side_score){SCORE_FOREIGN_WORD, "an importance matrix", true};
    for (const struct side_marker *marker = markers; marker < markers + COUNT_OF(markers);
         marker++) {
        if (!find_word(path, marker->word) || find_word(name->quant, marker->word))
            continue;
        bool is_own = find_word(name->repo, marker->word);
        if (names_folder(path, marker->word) || ((marker->traits & STRONG) && !is_own) ||
            ((marker->traits & AS_PREFIX) && find_word(file, marker->word) == file))
            return (struct side_score){SCORE_CERTAIN, marker->kind, false};
        found.may_be_whole = found.score == 0 && (marker->traits & IN_MODELS);
        found.score += is_own ? SCORE_OWN_WORD : SCORE_FOREIGN_WORD;
        found.kind = marker->kind;
    }
    return found;
}

/* The files that are most likely to be models. */
struct baseline {
    unsigned score;
    uint64_t size; /* of the smallest that is not split */
};

static struct baseline find_baseline(const struct hub_listing *listing, const struct hub_name *name)
{
    /* Beside a checkpoint, a GGUF file has to share its words with the repository. */
    unsigned limit = choose_has_checkpoint(listing) ? SCORE_FOREIGN_WORD : SCORE_CERTAIN;
    struct baseline best = {limit - 1, UINT64_MAX};
    for (size_t i = 0; i < listing->count; i++) {
        const struct hub_file *file = &listing->files[i];
        if (!is_gguf_model(file->path))
            continue;
        unsigned score = score_name(file->path, name).score;
        if (score < best.score)
            best = (struct baseline){score, UINT64_MAX};
        if (score == best.score && !is_first_part(file->path))
            best.size = size_min(best.size, file->size);
    }
    return best;
}

static bool opens_as_model(const char *folder, const char *inside)
{
    struct path path;
    struct model_file *file = path_format(&path, IGNORED_ERROR, "%s/%s", folder, inside)
                                  ? model_file_open(path.text, IGNORED_ERROR)
                                  : NULL;
    struct model *model = file ? model_load(file, &kernels_portable, IGNORED_ERROR) : NULL;
    bool is_model = model != NULL;
    model_destroy(model);
    model_file_close(file);
    return is_model;
}

static bool is_side_file(const struct hub_file *file, struct side_score side,
                         struct baseline baseline, const char *folder)
{
    bool is_model_sized = file->size >= WHOLE_MODEL_BYTES_MIN && file->size > baseline.size / 2;
    if (side.score > baseline.score && !(side.may_be_whole && is_model_sized))
        return true;
    /* A snapshot may hold a side file without a model to compare it with. */
    return folder && side.score >= SCORE_FOREIGN_WORD && !opens_as_model(folder, file->path);
}

const char *side_files_remove(struct hub_listing *listing, const struct hub_name *name,
                              const char *folder)
{
    struct baseline baseline = find_baseline(listing, name);
    const char *kind = NULL;
    size_t kept = 0;
    for (size_t i = 0; i < listing->count; i++) {
        struct hub_file file = listing->files[i];
        struct side_score side = score_name(file.path, name);
        if (is_gguf_model(file.path) && is_side_file(&file, side, baseline, folder)) {
            kind = side.kind;
            free(file.path);
        } else {
            listing->files[kept++] = file;
        }
    }
    listing->count = kept;
    return kind;
}
