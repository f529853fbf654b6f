/*
 * Finds the rows that have the same key, in a file too large for its keys to be held in memory.
 * Hashes of the rows are dealt out to temporary files by key, and each of those is searched by
 * itself.
 */
#pragma once

#include "shm/base/bytes.h"

#include <glib.h>
#include <stdio.h>

#define ROW_DIGESTS_FILES_MAX 512

struct row_digest {
    uint64_t key[2];
    uint64_t rest; /* a hash of the other columns, or whatever else the caller wants back */
    uint64_t line;
};

/* It starts as zeros. */
struct row_digests {
    FILE *files[ROW_DIGESTS_FILES_MAX];
    size_t count;
    int error; /* the first errno */
};

/* `text_size` is that of the rows' file. */
void row_digests_add(struct row_digests *digests, size_t text_size,
                     const struct row_digest *digest);

/*
 * Visits each digest, in no order, together with the one of its key that has the lowest line, which
 * may be itself. Then all are gone. Returns 0, or the errno of a temporary file.
 */
typedef void row_digest_visitor(const struct row_digest *digest, const struct row_digest *first,
                                void *context);
int row_digests_drain(struct row_digests *digests, row_digest_visitor *visit, void *context);

void row_digests_free(struct row_digests *digests);

/* An empty set of digests in memory, by their keys. `free_digest` is optional. */
GHashTable *row_digests_new_set(GDestroyNotify free_digest);
