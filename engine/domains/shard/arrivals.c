#include "engine/domains/shard/arrivals.h"

#include "engine/core/writer.h"
#include "engine/domains/events/model/topics.h"

static const struct tree *all_of(const struct call *call)
{
    return &((const struct shard *)view_peek(call->view, call->root->shard))->arrivals;
}

void arrivals_read_event_ids(struct call *call, int64_t ids[ORDERED_TOPICS])
{
    const struct topics *topics = view_peek(call->view, call->root->topics);
    for (int64_t topic = 0; topic < ORDERED_TOPICS; topic++)
        ids[topic] = (int64_t)topics_last_id(topics, topic);
}

/* Returns whether any was higher. */
static bool raise_ids(int64_t ids[ORDERED_TOPICS], const int64_t to[ORDERED_TOPICS])
{
    bool has_risen = false;
    for (size_t topic = 0; topic < ORDERED_TOPICS; topic++) {
        has_risen |= to[topic] > ids[topic];
        ids[topic] = MAX(ids[topic], to[topic]);
    }
    return has_risen;
}

/* By source. One that slots have never come from has the number zero. */
static void find_furthest(struct call *call, struct arrival furthest[SHARDS_MAX])
{
    memset(furthest, 0, SHARDS_MAX * sizeof *furthest);
    struct tree_entry entry;
    for (uint32_t rank = 0; tree_range(call->view, all_of(call), rank, 1, &entry); rank++) {
        const struct arrival *arrival = view_peek(call->view, entry.item);
        furthest[arrival->source].number = arrival->number;
        furthest[arrival->source].source = arrival->source;
        raise_ids(furthest[arrival->source].through, arrival->through);
    }
}

void arrivals_put_inherited(struct call *call, struct message *out)
{
    struct arrival furthest[SHARDS_MAX];
    find_furthest(call, furthest);
    for (size_t source = 0; source < SHARDS_MAX; source++)
        if (furthest[source].number > 0)
            message_put(out, &slots_arrived, &furthest[source]);
}

hotshelf_status arrivals_inherit(struct call *call, struct bytes records)
{
    struct arrival inherited;
    for (struct bytes rest = records; rest.size > 0;)
        if (!message_take(&rest, &slots_arrived, &inherited))
            return REFUSE(call, HOTSHELF_INVALID, "the verdict is damaged");
    struct arrival furthest[SHARDS_MAX];
    find_furthest(call, furthest);
    hotshelf_status status = HOTSHELF_OK;
    while (!status && message_take(&records, &slots_arrived, &inherited)) {
        if (inherited.source == shard_of(&call->writer->state)->number ||
            !raise_ids(furthest[inherited.source].through, inherited.through))
            continue;
        struct arrival fact = arrivals_next(call, inherited.source, inherited.through);
        status = writer_emit(call, HEAP_DELETE, &slots_arrived, &fact);
    }
    return status;
}

struct arrival arrivals_next(struct call *call, int64_t source,
                             const int64_t through[ORDERED_TOPICS])
{
    const struct tree *all = all_of(call);
    struct tree_entry latest = {0};
    if (all->count > 0)
        tree_range(call->view, all, all->count - 1, 1, &latest);
    struct arrival arrival = {latest.score + 1, source};
    arrivals_read_event_ids(call, arrival.after);
    memcpy(arrival.through, through, sizeof arrival.through);
    return arrival;
}
