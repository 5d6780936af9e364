/* Parses the command line, from the tables of commands and flags. Flags have llama.cpp's names. */
#pragma once

#include "app/options/options.h"

/* Fills `options` from the arguments after the program's name, which end with a null. It points
 * into them, and splits and moves some in place. False means wrong usage. */
bool options_parse(struct options *options, char **arguments, struct error *error);
