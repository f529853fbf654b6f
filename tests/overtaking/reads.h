/* The requests that are overtaken. Every read of the command table needs at least one. */
#pragma once

#include "engine/include/hotshelf.h"

struct read {
    const char *text;
    hotshelf_status status; /* at the view's instant */
};

/* Ends with a row of zeros. The writes in writes.c must change the reply of each. */
extern const struct read reads[];
