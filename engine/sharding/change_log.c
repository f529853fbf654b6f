#include "engine/sharding/change_log.h"

#define SPARE_CHANGES 250000

void change_log_begin(struct change_log *log, int64_t id)
{
    change_log_end(log);
    *log = (struct change_log){id, g_array_new(false, false, sizeof(struct change)),
                               g_string_chunk_new(4 * KIB), g_hash_table_new(NULL, NULL),
                               .limit = SIZE_MAX};
}

void change_log_set_limit(struct change_log *log)
{
    log->limit = 2 * change_log_length(log) + SPARE_CHANGES;
}

void change_log_end(struct change_log *log)
{
    if (!log->changes)
        return;
    g_array_unref(log->changes);
    g_string_chunk_free(log->names);
    g_hash_table_unref(log->positions);
    *log = (struct change_log){0};
}

static void keep_text(struct change_log *log, struct bytes *text)
{
    if (text->data)
        text->data = g_string_chunk_insert_len(log->names, text->data, (gssize)text->size);
}

/* One that is too long is no longer any reader's, but one may still be using its names. */
bool change_log_add(struct change_log *log, struct change change)
{
    if (!log->id)
        return false;
    if (change_log_length(log) >= log->limit) {
        log->id = 0;
        return true;
    }
    if (!change.name.data) {
        size_t key = change_key(&change);
        if (key != log->last.key)
            log->last = (struct latest_change){
                key, GPOINTER_TO_SIZE(g_hash_table_lookup(log->positions, GSIZE_TO_POINTER(key)))};
        if (log->last.end > log->read_through)
            return false;
        log->last.end = change_log_length(log) + 1;
        g_hash_table_insert(log->positions, GSIZE_TO_POINTER(key), GSIZE_TO_POINTER(log->last.end));
    }
    keep_text(log, &change.name);
    keep_text(log, &change.detail);
    g_array_append_val(log->changes, change);
    return true;
}

struct change change_log_read(struct change_log *log, size_t position)
{
    log->read_through = MAX(log->read_through, position + 1);
    return g_array_index(log->changes, struct change, position);
}
