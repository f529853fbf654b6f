#include "net/connectors/kafka/backlog.h"

#include "engine/values/units.h"

static void clear_lane(void *lane)
{
    g_free(((struct lane *)lane)->reason);
}

GArray *lanes_new(void)
{
    GArray *lanes = g_array_new(false, false, sizeof(struct lane));
    g_array_set_clear_func(lanes, clear_lane);
    return lanes;
}

struct lane lane_at(size_t server, struct slot_range slots, int64_t offset)
{
    return (struct lane){
        server, slots, offset, offset, LANE_REQUEST_MESSAGES, .refused_offset = -1};
}

struct backlog *backlog_new(const char *topic, int32_t partition, const char *name,
                            struct backlog_totals *totals)
{
    struct backlog *backlog = g_new(struct backlog, 1);
    *backlog =
        (struct backlog){.topic = g_strdup(topic),
                         .name = name ? g_strdup(name) : g_strdup_printf("%s/%d", topic, partition),
                         .partition = partition,
                         .pendings = g_ptr_array_new_with_free_func((GDestroyNotify)pending_free),
                         .lanes = lanes_new(),
                         .totals = totals};
    return backlog;
}

void backlog_free(struct backlog *backlog)
{
    backlog_set_paused(backlog, true);
    g_ptr_array_unref(backlog->pendings);
    g_array_unref(backlog->lanes);
    g_clear_pointer(&backlog->letters, g_hash_table_unref);
    resends_clear(&backlog->resends);
    g_free(backlog->topic);
    g_free(backlog->name);
    g_free(backlog);
}

static size_t bytes_held(const struct pending *pending)
{
    return pending->size + pending->message.value.size + pending->message.key.size;
}

static void count(struct backlog_totals *totals, bool adds, struct backlog_totals change)
{
    totals->messages += adds ? change.messages : -change.messages;
    totals->bytes += adds ? change.bytes : -change.bytes;
}

static void count_one(struct backlog *backlog, bool adds, const struct pending *pending)
{
    struct backlog_totals one = {1, bytes_held(pending)};
    count(&backlog->own, adds, one);
    if (!backlog->is_paused)
        count(backlog->totals, adds, one);
}

void backlog_set_paused(struct backlog *backlog, bool is_paused)
{
    if (is_paused != backlog->is_paused)
        count(backlog->totals, !is_paused, backlog->own);
    backlog->is_paused = is_paused;
}

void backlog_add(struct backlog *backlog, struct pending *pending)
{
    g_ptr_array_add(backlog->pendings, pending);
    count_one(backlog, true, pending);
}

guint backlog_find(const struct backlog *backlog, int64_t offset)
{
    guint low = 0;
    for (guint high = backlog->pendings->len; low < high;) {
        guint middle = (low + high) / 2;
        if (((const struct pending *)backlog->pendings->pdata[middle])->offset < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void backlog_note_letter(struct backlog *backlog, const struct message *message)
{
    if (!backlog->letters)
        backlog->letters = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free);
    g_hash_table_insert(backlog->letters, g_memdup2(&message->offset, sizeof message->offset),
                        g_memdup2(&message->time_ms, sizeof message->time_ms));
}

/* The time tells it from a message of an earlier topic with the same name. */
bool backlog_has_letter(const struct backlog *backlog, const struct message *message)
{
    const int64_t *time_ms =
        backlog->letters ? g_hash_table_lookup(backlog->letters, &message->offset) : NULL;
    return time_ms && *time_ms == message->time_ms;
}

static int64_t least_stored(const GArray *lanes)
{
    int64_t least = INT64_MAX;
    for (guint i = 0; i < lanes->len; i++)
        least = MIN(least, g_array_index(lanes, struct lane, i).stored);
    return least;
}

static void drop_stored(struct backlog *backlog)
{
    backlog->stored = least_stored(backlog->lanes);
    backlog->fetched = MAX(backlog->fetched, backlog->stored);
    guint done = backlog_find(backlog, backlog->stored);
    for (guint i = 0; i < done; i++)
        count_one(backlog, false, backlog->pendings->pdata[i]);
    g_ptr_array_remove_range(backlog->pendings, 0, done);
}

/* A lane that has not changed keeps what it has learned of its first message. */
bool backlog_set_lanes(struct backlog *backlog, GArray *lanes)
{
    if (least_stored(lanes) < backlog->stored) {
        g_array_unref(lanes);
        return false;
    }
    for (guint i = 0, at = 0; i < lanes->len && at < backlog->lanes->len; i++) {
        struct lane *lane = &g_array_index(lanes, struct lane, i);
        while (backlog_lane(backlog, at)->slots.last < lane->slots.last)
            at++;
        struct lane *old = backlog_lane(backlog, at);
        if (old->slots.first != lane->slots.first || old->slots.last != lane->slots.last ||
            old->server != lane->server || old->stored != lane->stored)
            continue;
        *lane = *old;
        old->reason = NULL;
    }
    g_array_unref(backlog->lanes);
    backlog->lanes = lanes;
    drop_stored(backlog);
    return true;
}

void backlog_confirm(struct backlog *backlog, struct lane *lane, int64_t offset)
{
    lane->stored = offset;
    lane->waiting_since_ms = lane->retry_ms = 0;
    drop_stored(backlog);
}

void backlog_rewind(struct backlog *backlog)
{
    for (guint i = 0; i < backlog->lanes->len; i++) {
        struct lane *lane = backlog_lane(backlog, i);
        lane->sent = lane->stored;
        lane->has_failed = false;
    }
}

int64_t backlog_waiting_since_ms(const struct backlog *backlog)
{
    int64_t since_ms = 0;
    for (guint i = 0; i < backlog->lanes->len; i++) {
        int64_t own = backlog_lane(backlog, i)->waiting_since_ms;
        since_ms = own && (!since_ms || own < since_ms) ? own : since_ms;
    }
    return since_ms;
}

struct message backlog_message(const struct backlog *backlog, const rd_kafka_message_t *message)
{
    int64_t time_ms = rd_kafka_message_timestamp(message, NULL);
    return (struct message){{message->key, message->key_len},
                            {message->payload, message->len},
                            bytes_of(backlog->topic),
                            backlog->partition,
                            message->offset,
                            time_ms >= 0 && time_ms <= TIME_MAX_MS ? time_ms : UNSET};
}
