#include "engine/domains/shard/envelope.h"

#include "engine/values/uint48.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

static const struct fact_field envelope_fields[] = {
    FACT_NUMBER(struct envelope, cluster, 0, INT64_MAX - 1),
    FACT_NUMBER(struct envelope, from, 0, SHARDS_MAX - 1),
    FACT_NUMBER(struct envelope, to, 0, SHARDS_MAX - 1),
    FACT_NUMBER(struct envelope, time_ms, 0, TIME_MAX_MS),
};

const struct fact_type envelope_record = {0xf0, FIELDS(envelope_fields)};

static hotshelf_status reply_message(struct call *call, struct message *message,
                                     const struct buffer *body)
{
    if (body)
        buffer_append(&message->bytes, body->data, body->size);
    message_seal(&message->bytes);
    bool has_failed = message->bytes.failed || (body && body->failed);
    reply_text(call->reply, buffer_from(&message->bytes, 0));
    buffer_free(&message->bytes);
    return has_failed ? REFUSE(call, HOTSHELF_OOM, "there is no memory to make a message in")
                      : HOTSHELF_OK;
}

hotshelf_status envelope_send(struct call *call, int64_t to, const struct fact_type *type,
                              const void *head, const struct buffer *body)
{
    const struct shard_state *shard = shard_of(&call->writer->state);
    struct message message = {0};
    message_put(&message, &envelope_record,
                &(struct envelope){shard->cluster, shard->number, to, call->now_ms});
    message_put(&message, type, head);
    reply_list(call->reply, 2);
    reply_integer(call->reply, to);
    return reply_message(call, &message, body);
}

hotshelf_status envelope_answer(struct call *call, const struct fact_type *type, const void *head,
                                const struct buffer *body)
{
    struct message message = {0};
    message_put(&message, type, head);
    return reply_message(call, &message, body);
}

/* The engine, and so the count, outlasts every wait. */
static bool has_been_woken(const struct wait *wait, struct view *view)
{
    (void)view;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): a wait has only numbers
    return *(const uint64_t *)(uintptr_t)wait->subject != wait->seen;
}

hotshelf_status courier_wait(struct call *call, int64_t most_ms)
{
    struct wait *wait = call->request->wait;
    if (!wait) {
        reply_null(call->reply);
        return HOTSHELF_OK;
    }
    const uint64_t *wakes = &call->writer->state.courier_wakes;
    wait->most_ms = most_ms;
    wait->is_over = has_been_woken;
    wait->subject = (uintptr_t)wakes;
    wait->seen = *wakes;
    return command_wait(call);
}

/* No two logs of one shard have the same id: an epoch has one leader, whose clock only goes on. */
bool courier_open_log(struct call *call, struct change_log *log)
{
    if (log->id)
        return false;
    struct writer *writer = call->writer;
    const uint64_t parts[] = {writer->log.epoch, (uint64_t)writer->steady_ms,
                              writer->state.courier_wakes++};
    change_log_begin(log, (int64_t)(XXH3_64bits(parts, sizeof parts) >> 2) + 1);
    for (size_t domain = 1; domain <= DOMAINS; domain++) {
        const struct sharded_form *form = sharded_form_of(domain);
        if (form && form->list)
            form->list(&writer->state, log);
    }
    change_log_set_limit(log);
    return true;
}

static bool apply_raised(struct state *state, const void *data)
{
    const struct ids_raised *fact = data;
    struct root *root = state_edit_root(state);
    root->last_grant = MAX(root->last_grant, fact->last_grant);
    root->last_run = MAX(root->last_run, fact->last_run);
    return true;
}

static const struct fact_field raised_fields[] = {
    FACT_NUMBER(struct ids_raised, last_grant, 0, UINT48_MAX),
    FACT_NUMBER(struct ids_raised, last_run, 0, UINT48_MAX),
};

const struct fact_type ids_raised = {0x17, FIELDS(raised_fields), apply_raised};

hotshelf_status ids_raise(struct call *call, struct ids_raised ids)
{
    return ids.last_grant > call->root->last_grant || ids.last_run > call->root->last_run
               ? writer_emit(call, HEAP_FREE, &ids_raised, &ids)
               : HOTSHELF_OK;
}
