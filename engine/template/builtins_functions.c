/* The global functions. Their subject is the conversation's date. */
#include <locale.h>
#include <time.h>

#include "engine/template/access.h"
#include "engine/template/builtin.h"

enum { DATE_SIZE_MAX = 1024 };

static struct value range(const struct call *call)
{
    struct sandbox *sandbox = call->sandbox;
    const struct value *given = call->arguments;
    int64_t start = 0, stop = value_require_integer(sandbox, given[0]), step = 1;
    if (value_is_given(given[1])) {
        start = stop;
        stop = value_require_integer(sandbox, given[1]);
    }
    if (value_is_given(given[2]))
        step = value_require_integer(sandbox, given[2]);
    return value_list(VALUE_LIST, access_range(sandbox, start, stop, step));
}

static void copy_entries(struct sandbox *sandbox, struct dict *to, const struct dict *from)
{
    for (size_t i = 0; i < from->keys.count; i++)
        dict_set(sandbox, to, from->keys.items[i], from->values.items[i]);
}

/* A value of the variant's kind, from any dictionaries and then the named arguments. */
static struct value collect_entries(const struct call *call)
{
    struct value made = value_dict(call->sandbox, call->variant);
    for (size_t i = 0; i < call->rest.positional.count; i++) {
        struct value source = call->rest.positional.items[i];
        if (source.kind != VALUE_DICT)
            sandbox_fail(call->sandbox, "cannot make %s from %s", value_kind_name(made),
                         value_kind_name(source));
        copy_entries(call->sandbox, made.dict, source.dict);
    }
    copy_entries(call->sandbox, made.dict, &call->rest.named);
    return made;
}

static struct value raise_exception(const struct call *call)
{
    struct string message = print_text(call->sandbox, call->arguments[0]);
    sandbox_fail(call->sandbox, "the template refuses the conversation: %.*s",
                 STRING_ARGUMENTS(message));
}

/* In local time, but in English whatever the user's locale, as the model was trained. */
static struct value format_date(const struct call *call)
{
    struct sandbox *sandbox = call->sandbox;
    struct string format = value_require_string(sandbox, call->arguments[0]);
    char *terminated = sandbox_allocate(sandbox, format.size + 1, 1);
    memcpy(terminated, format.data, format.size);

    time_t date = (time_t)call->subject.integer;
    struct tm local;
    locale_t english = localtime_r(&date, &local) ? newlocale(LC_ALL_MASK, "C", NULL) : NULL;
    if (!english)
        sandbox_fail(sandbox, "cannot format the conversation's date");
    char text[DATE_SIZE_MAX];
    size_t size = strftime_l(text, sizeof text, terminated, &local, english);
    freelocale(english);
    if (size == 0 && format.size > 0)
        sandbox_fail(sandbox, "the date is longer than %d bytes", DATE_SIZE_MAX - 1);
    bool trusted = memchr(format.trusted, false, format.size) == NULL;
    return value_string(string_copy(sandbox, (struct span){text, size}, trusted));
}

const struct builtin function_builtins[] = {
    {"range", range, USE_FUNCTION, .parameters = {"start", "stop", "step"}},
    {"dict", collect_entries, USE_FUNCTION, VALUE_DICT, .takes_rest = true},
    {"namespace", collect_entries, USE_FUNCTION, VALUE_NAMESPACE, .takes_rest = true},
    {"raise_exception", raise_exception, USE_FUNCTION, .parameters = {"message"}},
    {"strftime_now", format_date, USE_FUNCTION, .parameters = {"format"}},
    {0},
};
