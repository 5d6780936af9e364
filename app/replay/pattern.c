#include "app/replay/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

static bool fail_with(int cause, const char *what, struct error *error)
{
    PCRE2_UCHAR reason[256];
    pcre2_get_error_message(cause, reason, sizeof reason);
    return FAIL(error, "the pattern %s: %s", what, (const char *)reason);
}

bool pattern_search(const char *pattern, const char *text, bool *found, struct error *error)
{
    int cause;
    PCRE2_SIZE offset;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED,
                                     PCRE2_UTF | PCRE2_UCP, &cause, &offset, NULL);
    if (!code)
        return fail_with(cause, "is malformed", error);
    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    int outcome =
        match ? pcre2_match(code, (PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, 0, 0, match, NULL)
              : PCRE2_ERROR_NOMEMORY;
    pcre2_match_data_free(match);
    pcre2_code_free(code);
    *found = outcome >= 0;
    return *found || outcome == PCRE2_ERROR_NOMATCH ||
           fail_with(outcome, "could not be searched for", error);
}
