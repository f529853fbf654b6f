/* Where `hotshelf events` puts a batch, and what counts as proof that it was handled. */
#pragma once

#include "hotshelf.h"

#include <stdbool.h>

struct handover {
    const char *command; /* for the shell, with each batch as its input; or null for the output */
    bool must_prove;     /* since the batch will be acknowledged */
};

/* Each returns an exit status, having said what went wrong. */
int handover_prepare(const struct handover *handover);
int handover_batch(const struct handover *handover, hotshelf_items events);
