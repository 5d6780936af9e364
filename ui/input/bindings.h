/* The keys that vitro binds in readline, and the names by which ~/.inputrc can bind others. */
#pragma once

#include "engine/base/common.h"

/* What a key can ask of the display. ~/.inputrc may bind each to other keys. */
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

/* What a key asked for since the last call. */
enum shortcut bindings_take_shortcut(void);
