/* The keys that vitro binds in readline, and the names by which ~/.inputrc can bind others. */
#pragma once

#include "engine/base/common.h"

/* Display commands with a key of their own. ~/.inputrc may bind each to other keys. */
enum shortcut {
    SHORTCUT_NONE,
    SHORTCUT_EDITOR,
    SHORTCUT_SEARCH,
    SHORTCUT_INSPECT,
    SHORTCUT_BARE,
    SHORTCUT_REASONING,
};

/* Commands of the editor's own, as readline calls them. */
struct editor_commands {
    int (*send)(int count, int key);
    int (*up)(int count, int key);
    int (*down)(int count, int key);
};

/* Call before ~/.inputrc is read, so that the user's bindings win. */
void bindings_install(const struct editor_commands *commands, bool full_screen);

/* The shortcut pressed since the last call. Call after each editor_press. */
enum shortcut bindings_take_shortcut(void);
