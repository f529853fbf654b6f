#include "net/connectors/kafka/backlog.h"

#include "engine/values/units.h"

struct backlog *backlog_new(const char *topic, int32_t partition, struct backlog_totals *totals)
{
    struct backlog *backlog = g_new(struct backlog, 1);
    *backlog = (struct backlog){.topic = g_strdup(topic),
                                .name = g_strdup_printf("%s/%d", topic, partition),
                                .partition = partition,
                                .end = &backlog->first,
                                .totals = totals,
                                .request_messages = BACKLOG_REQUEST_MESSAGES};
    return backlog;
}

void backlog_free(struct backlog *backlog)
{
    while (backlog->first)
        backlog_drop_first(backlog);
    resends_clear(&backlog->resends);
    g_free(backlog->topic);
    g_free(backlog->name);
    g_free(backlog);
}

static size_t bytes_held(const struct pending *pending)
{
    return pending->size + pending->message->len + pending->message->key_len;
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

void backlog_add(struct backlog *backlog, rd_kafka_message_t *message,
                 const struct translator *translator, enum translation translation)
{
    struct bytes commands = translation ? BYTES("") : buffer_from(&translator->commands, 0);
    struct pending *pending = g_malloc(sizeof *pending + commands.size);
    *pending = (struct pending){.message = message,
                                .reason = translation ? g_strdup(translator->reason.text) : NULL,
                                .values = (uint32_t)translator->values,
                                .size = (uint32_t)commands.size};
    memcpy(pending->commands, commands.data, commands.size);
    *backlog->end = pending;
    backlog->end = &pending->next;
    if (!backlog->unsent)
        backlog->unsent = pending;
    count_one(backlog, true, pending);
}

void backlog_drop_first(struct backlog *backlog)
{
    struct pending *pending = backlog->first;
    backlog->first = pending->next;
    if (!pending->next)
        backlog->end = &backlog->first;
    if (backlog->unsent == pending)
        backlog->unsent = pending->next;
    backlog->waiting_since_ms = backlog->retry_ms = 0;
    count_one(backlog, false, pending);
    rd_kafka_message_destroy(pending->message);
    g_free(pending->reason);
    g_free(pending);
}

void backlog_confirm(struct backlog *backlog, int64_t offset)
{
    while (backlog->first && backlog->first->message->offset < offset)
        backlog_drop_first(backlog);
    backlog->stored = offset;
    backlog->sent = MAX(backlog->sent, offset);
    backlog->fetched = MAX(backlog->fetched, offset);
}

void backlog_rewind(struct backlog *backlog)
{
    backlog->sent = backlog->stored;
    backlog->unsent = backlog->first;
    backlog->has_failed = false;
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
