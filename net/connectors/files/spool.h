/*
 * A private copy of an input, as UTF-8, that is mapped so that it can be walked many times. What a
 * walk has passed is let go of, so a copy in a temporary file takes next to no memory.
 */
#pragma once

#include "shm/base/bytes.h"

#include <glib.h>
#include <stdio.h>

struct spool {
    struct bytes text; /* a zero byte follows */
    size_t released;
};

/* A file in TMPDIR that has no name. Null with errno set if there can be none. */
FILE *spool_temporary_file(void);

/*
 * Copies up to `most` bytes, into memory or else into a temporary file. `encoding` is optional.
 * Returns null, or the problem, for g_free().
 */
char *spool_fill(struct spool *spool, FILE *input, const char *encoding, size_t most,
                 bool is_in_memory);

/* Says how far a walk has come. */
void spool_pass(struct spool *spool, const char *place);

/* The number of the first line that is not UTF-8, or zero. */
uint64_t spool_find_invalid(struct spool *spool);

void spool_free(struct spool *spool);
