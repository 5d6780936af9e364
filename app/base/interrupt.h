#pragma once

#include "app/base/signals.h"

#define interrupt_descriptor signals_descriptor
