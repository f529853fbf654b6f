#include "net/connectors/mapping/resends.h"

/* The least that a sender is silent for, before it sends anything again. */
#define RESTART_MS 1000

static void clear(struct resend_generation *generation)
{
    g_clear_pointer(&generation->digests, g_hash_table_unref);
    g_clear_pointer(&generation->rows, g_hash_table_unref);
}

void resends_clear(struct resends *resends)
{
    clear(&resends->newer);
    clear(&resends->older);
}

static void *as_pointer(uint64_t hash)
{
    void *pointer;
    _Static_assert(sizeof pointer == sizeof hash, "a table's slot holds a hash");
    memcpy(&pointer, &hash, sizeof pointer);
    return pointer;
}

static bool maps_to(GHashTable *newer, GHashTable *older, uint64_t key, uint64_t value)
{
    void *found;
    return (g_hash_table_lookup_extended(newer, as_pointer(key), NULL, &found) ||
            (older && g_hash_table_lookup_extended(older, as_pointer(key), NULL, &found))) &&
           found == as_pointer(value);
}

/*
 * A change that looks like an earlier one is still new if it goes on from its row's last state, and
 * follows a new change with no sign that the sender has stopped or started again.
 */
static bool is_repeated_by_row(const struct resends *resends, const struct change *change)
{
    const struct change *previous = &resends->previous;
    return change->before && !resends->was_previous_resent && change->batch >= previous->batch &&
           (uint64_t)change->sent_ms - (uint64_t)previous->sent_ms < RESTART_MS &&
           maps_to(resends->newer.rows, resends->older.rows, change->row, change->before);
}

static bool is_seen(const struct resends *resends, const struct change *change)
{
    const struct resend_generation *newer = &resends->newer;
    const struct resend_generation *older = &resends->older;
    if (change->is_snapshot)
        return maps_to(newer->rows, older->rows, change->row, change->after);
    return maps_to(newer->digests, older->digests, change->digest[0], change->digest[1]) &&
           !is_repeated_by_row(resends, change);
}

bool resends_check(struct resends *resends, int64_t offset, const struct change *change)
{
    if (!resends->newer.digests || offset - resends->first_offset >= resends->window) {
        clear(&resends->older);
        resends->older = resends->newer;
        resends->newer =
            (struct resend_generation){g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)};
        resends->first_offset = offset;
    }
    bool is_resent = is_seen(resends, change);
    if (!change->is_snapshot)
        g_hash_table_insert(resends->newer.digests, as_pointer(change->digest[0]),
                            as_pointer(change->digest[1]));
    if (!is_resent || change->is_snapshot)
        g_hash_table_insert(resends->newer.rows, as_pointer(change->row),
                            as_pointer(change->after));
    resends->previous = *change;
    resends->was_previous_resent = is_resent;
    return is_resent;
}
