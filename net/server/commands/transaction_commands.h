#pragma once

#include "engine/command/command.h"

extern const struct command transaction_multi, transaction_exec, transaction_discard,
    transaction_watch, transaction_unwatch;
