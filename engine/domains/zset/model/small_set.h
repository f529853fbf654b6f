/*
 * A small sorted set is one run of bytes, with no index and no tree. Its entries are in order, and
 * each is a sort key (8 bytes, unaligned), the size of a name (1 byte) and the name.
 */
#pragma once

#include "shm/containers/tree.h"

#define SMALL_MEMBERS_MAX 64
#define SMALL_SIZE_MAX 1016
#define SMALL_NAME_MAX UINT8_MAX
#define SMALL_HEADER (sizeof(int64_t) + 1)

/* Takes the first entry off `entries`. False at the end. */
static inline bool small_take(struct bytes *entries, struct tree_key *entry)
{
    if (entries->size < SMALL_HEADER)
        return false;
    memcpy(&entry->score, entries->data, sizeof entry->score);
    entry->name =
        (struct bytes){entries->data + SMALL_HEADER, (uint8_t)entries->data[SMALL_HEADER - 1]};
    size_t size = SMALL_HEADER + entry->name.size;
    *entries = (struct bytes){entries->data + size, entries->size - size};
    return true;
}

bool small_find(struct bytes entries, struct bytes name, int64_t *sort_key, uint32_t *rank);

/* How many entries come before `key`. */
uint32_t small_rank(struct bytes entries, const struct tree_key *key);

/* Where the entry of a rank begins. */
size_t small_offset(struct bytes entries, uint32_t rank);

/* These edit `size` bytes of entries in place, and return the new size. */
size_t small_insert(char *entries, size_t size, const struct tree_key *key);
size_t small_remove(char *entries, size_t size, uint32_t first, uint32_t count);
