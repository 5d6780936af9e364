/* Prints --help from the tables of commands and flags. */
#pragma once

#include "app/options/options.h"

void help_print(enum command command);
