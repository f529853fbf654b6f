/* Making a new data directory from another. Each prints why it fails, and returns the errno. */
#pragma once

#include "engine/wal/directory_copy.h"

/* It must not exist, or be empty. */
int duplicate_check_target(const char *to);

/* The copy is made beside `to`, and takes that name only once it is whole and synced. */
int duplicate(struct files *from, const char *from_name, const char *to, struct copy_limit limit,
              uint64_t *last_batch);
