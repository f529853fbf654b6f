/*
 * Copies a data directory to a new one, for `backup` and `check --salvage`. Each function prints
 * why it fails, and returns a negative errno.
 */
#pragma once

#include "engine/wal/directory_copy.h"

/* Fails unless `to` is missing or an empty directory. */
int backup_check_target(const char *to);

/* A new name beside `to`, and in `*target` the whole path of `to`. Both are for g_free(). */
char *backup_name_draft(const char *to, char **target);

/* Writes the copy beside `to`, and renames it to `to` once it is complete and synced. */
int backup_write(struct files *from, const char *from_name, const char *to, struct copy_limit limit,
                 uint64_t *last_batch);
