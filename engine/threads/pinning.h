/* Whether each worker is bound to a core of its own. */
#pragma once

enum pinning {
    PIN_AUTO, /* only when the workers fill the affinity mask */
    PIN_NEVER,
    PIN_ALWAYS,
};
