#include "tests/support/scratch.h"

#include <ftw.h>
#include <stdio.h>

#include "tests/support/unit.h"

struct kept_path {
    struct kept_path *next;
    char *text;
};

static char *folder;
static struct kept_path *paths;

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void remove_folder(void)
{
    nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_path(const char *name)
{
    if (!folder) {
        const char *parent = getenv("TMPDIR");
        assert_true(asprintf(&folder, "%s/vitro-test-XXXXXX", parent ? parent : "/tmp") > 0);
        assert_non_null(mkdtemp(folder));
        atexit(remove_folder);
    }
    struct kept_path *path = malloc(sizeof *path);
    if (!path || asprintf(&path->text, "%s/%s", folder, name) < 0)
        abort();
    path->next = paths;
    paths = path;
    return path->text;
}

const char *scratch_write(const char *name, const void *bytes, size_t size)
{
    const char *path = scratch_path(name);
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
    return path;
}
