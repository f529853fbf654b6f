#include "engine/domains/zset/model/small_set.h"

bool small_find(struct bytes entries, struct bytes name, int64_t *sort_key, uint32_t *rank)
{
    struct tree_key entry;
    for (*rank = 0; small_take(&entries, &entry); ++*rank) {
        if (bytes_equal(entry.name, name)) {
            *sort_key = entry.score;
            return true;
        }
    }
    return false;
}

uint32_t small_rank(struct bytes entries, const struct tree_key *key)
{
    uint32_t rank = 0;
    for (struct tree_key entry;
         small_take(&entries, &entry) &&
         (entry.score == key->score ? bytes_compare(entry.name, key->name) < 0
                                    : entry.score < key->score);)
        rank++;
    return rank;
}

size_t small_offset(struct bytes entries, uint32_t rank)
{
    struct bytes rest = entries;
    for (struct tree_key entry; rank > 0 && small_take(&rest, &entry);)
        rank--;
    return entries.size - rest.size;
}

size_t small_insert(char *entries, size_t size, const struct tree_key *key)
{
    struct bytes all = {entries, size};
    size_t offset = small_offset(all, small_rank(all, key));
    char *entry = entries + offset;
    memmove(entry + SMALL_HEADER + key->name.size, entry, size - offset);
    memcpy(entry, &key->score, sizeof key->score);
    entry[SMALL_HEADER - 1] = (char)key->name.size;
    bytes_copy(entry + SMALL_HEADER, key->name);
    return size + SMALL_HEADER + key->name.size;
}

size_t small_remove(char *entries, size_t size, uint32_t first, uint32_t count)
{
    size_t from = small_offset((struct bytes){entries, size}, first);
    size_t to = small_offset((struct bytes){entries, size}, first + count);
    memmove(entries + from, entries + to, size - to);
    memset(entries + size - (to - from), 0, to - from); /* a purge wipes only what is free */
    return size - (to - from);
}
