/* Checks on values and replies, for the targets that run commands. */
#pragma once

#include "engine/command/command.h"

/* Deeply, and reals by their bits. */
bool values_equal(const hotshelf_value *a, const hotshelf_value *b, size_t count);

/* Aborts unless `reply` holds exactly one well-formed value, which is the error `status` if any. */
void reply_check(const struct reply *reply, hotshelf_status status);
