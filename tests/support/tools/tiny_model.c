/* Writes the tiny model, for tests that run the real program. Its flags are the fields of
 * `struct tiny_model_options`. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/support/tiny_model.h"

static const char usage[] =
    "usage: tiny_model OUT [--say TEXT] [--loop] [--type Q8_0] [--context N] [--window N]\n"
    "                  [--architecture NAME] [--no-template] [--tied] [--checkpoint] [--control]\n";

static const struct option flags[] = {
    {"say", required_argument, NULL, 's'},
    {"loop", no_argument, NULL, 'l'},
    {"type", required_argument, NULL, 't'},
    {"context", required_argument, NULL, 'c'},
    {"window", required_argument, NULL, 'w'},
    {"architecture", required_argument, NULL, 'a'},
    {"no-template", no_argument, NULL, 'n'},
    {"tied", no_argument, NULL, 'i'},
    {"checkpoint", no_argument, NULL, 'k'},
    {"control", no_argument, NULL, 'o'},
    {0},
};

static bool apply_flag(struct tiny_model_options *options, int flag, const char *value)
{
    switch (flag) {
    case 's':
        options->say = value;
        return true;
    case 'l':
        return options->loop = true;
    case 't':
        options->type = value;
        return true;
    case 'c':
        options->context = strtoul(value, NULL, 10);
        return options->context > 0;
    case 'w':
        options->window = strtoul(value, NULL, 10);
        return options->window > 0;
    case 'a':
        options->architecture = value;
        return true;
    case 'n':
        return options->no_template = true;
    case 'i':
        return options->tied = true;
    case 'k':
        return options->checkpoint = true;
    case 'o':
        return options->control = true;
    default:
        return false;
    }
}

int main(int count, char **arguments)
{
    struct tiny_model_options options = {0};
    bool understood = true;
    for (int flag; understood && (flag = getopt_long(count, arguments, "", flags, NULL)) != -1;)
        understood = apply_flag(&options, flag, optarg);
    if (!understood || optind != count - 1) {
        fputs(usage, stderr);
        return 2;
    }
    struct error error;
    if (tiny_model_write(arguments[optind], &options, &error))
        return 0;
    fprintf(stderr, "tiny_model: %s\n", error.message);
    return 1;
}
