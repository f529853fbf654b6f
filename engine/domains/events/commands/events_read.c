/*
 * EVENTS.READ. Consumers may take a short reply to mean that they have caught up, so a long one is
 * never cut short. The server makes it in slices instead, as net/server/blocking.h describes. The
 * first slice settles which events it has. Only an erasure changes those, so it is of one instant.
 * A slice also ends at an event whose frame has to come from disk first.
 */
#include "engine/core/writer.h"
#include "engine/domains/events/commands/events_handlers.h"

#include <inttypes.h>

#define CATCH_UP_MS 1000 /* how long a follower waits for an id that it lacks */
#define SLICE_EVENTS 1000
#define UNSLICED_EVENTS_MAX 5000 /* in the server, as inside an EXEC */

enum { READ_AFTER = 1, READ_AS, READ_COUNT, READ_BLOCK };

static const struct param read_params[] = {
    TOPIC_PARAM,
    [READ_AFTER] = {.keyword = "AFTER",
                    .name = "id",
                    .type = PARAM_INTEGER,
                    .max = INT64_MAX,
                    .help = "Starts after the event with this id. It cannot go with AS.",
                    .if_omitted = "where AS says, or else at the oldest event kept"},
    [READ_AS] =
        {.keyword = "AS",
         .name = "consumer",
         .type = PARAM_NAME,
         .help =
             "Starts after this consumer's last EVENTS.ACK. Reading does not move that position.",
         .if_omitted = "no consumer"},
    [READ_COUNT] = {.keyword = "COUNT",
                    .name = "n",
                    .type = PARAM_INTEGER,
                    .fallback = 100,
                    .min = 1,
                    .max = INT64_MAX,
                    .help =
                        "The most events to reply. Inside an EXEC, more than 5000 counts as 5000.",
                    .if_omitted = "100"},
    [READ_BLOCK] =
        {.keyword = "BLOCK",
         .name = "duration",
         .type = PARAM_DURATION,
         .help = "How long to wait if there is no event yet. It does not wait inside an EXEC.",
         .if_omitted = "no wait"},
};

int64_t events_block_ms(const struct request *request)
{
    return request->args[READ_BLOCK].number;
}

static const struct topics *peek_topics(struct view *view)
{
    const struct root *root = view_peek(view, view->header->root);
    return view_peek(view, root->topics);
}

static bool has_new_events(const struct wait *wait, struct view *view)
{
    return peek_topics(view)->streams[wait->subject].newest > wait->seen;
}

static bool has_caught_up(const struct wait *wait, struct view *view)
{
    return topics_last_id(peek_topics(view), (int64_t)wait->subject) >= wait->seen;
}

static hotshelf_status await(struct call *call, bool (*is_over)(const struct wait *, struct view *),
                             uint64_t seen, int64_t most_ms)
{
    struct wait *wait = call->request->wait;
    wait->resumed &= wait->is_over == is_over; /* or BLOCK would inherit the catch-up timeout */
    wait->most_ms = most_ms;
    wait->is_over = is_over;
    wait->subject = (uint64_t)call->request->args[TOPIC].number;
    wait->seen = seen;
    return command_wait(call);
}

static bool is_follower(const struct view *view)
{
    const struct shm_header *header = view->header;
    return atomic_load_explicit(&header->position.epoch, memory_order_relaxed) == 0 &&
           atomic_load_explicit(&header->clocks.fresh_until_ms, memory_order_relaxed) !=
               SHM_ALWAYS_FRESH_MS;
}

/* A follower can be ahead of its leader, while a long request keeps that from publishing. */
static bool is_unpublished(const struct call *call, uint64_t id)
{
    return call->writer && id <= topics_last_id(peek_topics(&call->writer->state.heap.latest),
                                                call->request->args[TOPIC].number);
}

/* Only a leader knows that an id has never been given. */
static hotshelf_status refuse_ahead(struct call *call, const struct visible_events *visible,
                                    uint64_t id)
{
    uint64_t newest = visible_events_id(visible, visible->total);
    if (!is_follower(call->view) && !is_unpublished(call, id))
        return REFUSE(call, HOTSHELF_INVALID, "id %" PRIu64 " is after the newest event, %" PRIu64,
                      id, newest);
    if (call->request->wait)
        return await(call, has_caught_up, id, CATCH_UP_MS);
    return REFUSE(call, HOTSHELF_TRYAGAIN,
                  "id %" PRIu64 " is after the newest event that this %s has, %" PRIu64, id,
                  is_follower(call->view) ? "follower" : "leader", newest);
}

static bool is_any_tenants(struct call *call, const struct topics *topics, struct bytes name)
{
    int64_t topic = call->request->args[TOPIC].number;
    struct packed_list_cursor tenants;
    packed_list_open_at(&tenants, call->view, consumers_tenant_list(call->view, topics, topic));
    for (const struct consumer *entry; (entry = packed_list_next(&tenants));) {
        shm_ref list = consumers_of(call->view, topics, topic, consumer_name(entry));
        struct consumer consumer = consumers_find(call->view, list, name);
        if (consumer.size && consumer.state == CONSUMER_ACTIVE)
            return true;
    }
    return false;
}

/* Gives the consumer's position, or UNSET. */
static hotshelf_status find_position(struct call *call, const struct topics *topics, int64_t *id)
{
    const struct request *request = call->request;
    struct bytes name = request->args[READ_AS].text;
    struct consumer_match match = consumers_match(call->view, topics, request->args[TOPIC].number,
                                                  events_tenant(request), name);
    *id = match.position;
    /*
     * Without a login the reader would never see the tenant's ACKs, and get the same events for
     * ever.
     */
    if (!request->tenant && (!match.own.size || match.own.state == CONSUMER_INHERITED) &&
        is_any_tenants(call, topics, name))
        return REFUSE(call, HOTSHELF_NOPERM, "consumer %s belongs to a tenant; log in as that one",
                      QUOTE(name));
    return HOTSHELF_OK;
}

/* Refuses if a visible event whose number is above `after` may be gone. */
static hotshelf_status check_gap(struct call *call, const struct topics *topics,
                                 const struct visible_events *visible, uint64_t after)
{
    if (after >= visible->last_gone)
        return HOTSHELF_OK;
    uint64_t gone = visible_events_gone(visible);
    uint64_t last_gone = visible_events_number(visible, gone);
    if (after >= (visible->is_filtered ? MAX(last_gone, topics->owners.unknown) : last_gone))
        return HOTSHELF_OK;
    uint64_t missed = visible->is_filtered && after < last_gone ? last_gone : after + 1;
    uint64_t oldest =
        gone < visible->total ? visible_events_number(visible, gone + 1) : visible->last_gone + 1;
    return REFUSE(call, HOTSHELF_GAP, "event %" PRIu64 " is gone; the oldest kept is %" PRIu64,
                  ids_of_number(call->view, visible->skips, missed),
                  ids_of_number(call->view, visible->skips, oldest));
}

/* How far a reply has got. */
struct progress {
    uint64_t number; /* no event up to this one is still to come */
    uint64_t passed; /* how many visible events those are */
    uint64_t left;
};

/* Replies up to `most` events, and fewer on a miss. */
static void reply_events(struct call *call, const struct visible_events *visible,
                         struct progress *progress, uint64_t most)
{
    const struct stream *stream = visible->stream;
    struct stream_cursor cursor;
    stream_open(&cursor, call->view, stream, stream->dropped);
    for (; most > 0 && progress->left > 0 && !call->reply->out->failed; most--) {
        uint64_t number = visible_events_number(visible, progress->passed + 1);
        struct bytes event = {0};
        if (number <= stream->dropped) {
            event = event_cache_event(visible->access, visible->topic, number);
        } else if (!visible->access->miss) {
            stream_pass_to(&cursor, number - 1);
            event = stream_next(&cursor);
        }
        if (!event.data)
            return;
        topics_reply_event(call, visible->topics, visible->topic, number, event);
        *progress = (struct progress){number, progress->passed + 1, progress->left - 1};
    }
}

static hotshelf_status reply_slice(struct call *call, const struct visible_events *visible,
                                   struct progress progress)
{
    reply_events(call, visible, &progress, SLICE_EVENTS);
    if (visible->access->miss == EVENT_UNREADABLE)
        return events_after_miss(call, visible->access);
    if (progress.left > 0 && !call->reply->out->failed)
        events_await_slice(call->request->wait, progress.number, progress.left);
    return HOTSHELF_OK;
}

/*
 * If events that it still needs have gone, the read starts again. That is a GAP, unless it reads
 * from the oldest event.
 */
static hotshelf_status reply_next_slice(struct call *call, const struct topics *topics,
                                        const struct visible_events *visible)
{
    struct wait *wait = call->request->wait;
    struct progress progress = {wait->seen, visible_events_count(visible, wait->seen),
                                wait->subject};
    bool is_overtaken = check_gap(call, topics, visible, progress.number) ||
                        progress.passed + progress.left > visible->total;
    if (!is_overtaken || visible->access->miss)
        return reply_slice(call, visible, progress);
    events_await_slice(wait, 0, 0);
    return command_wait(call);
}

/* A BLOCK that has timed out cannot wait for a frame, so it replies as if no event had come yet. */
static hotshelf_status after_miss(struct call *call, const struct event_access *access)
{
    bool has_timed_out = call->writer && !call->request->wait && !call->writer->is_in_transaction;
    if (!has_timed_out || events_block_ms(call->request) <= 0 || access->miss == EVENT_UNREADABLE)
        return events_after_miss(call, access);
    reply_list(call->reply, 0);
    return HOTSHELF_OK;
}

static hotshelf_status begin_reply(struct call *call, const struct visible_events *visible,
                                   struct progress progress)
{
    const struct wait *wait = call->request->wait;
    progress.left = MIN(progress.left, (uint64_t)call->request->args[READ_COUNT].number);
    if (call->writer && !wait)
        progress.left = MIN(progress.left, UNSLICED_EVENTS_MAX);
    size_t start = call->reply->out->size;
    reply_list(call->reply, progress.left);
    if (wait && wait->takes_slices)
        return reply_slice(call, visible, progress);
    reply_events(call, visible, &progress, progress.left);
    if (!visible->access->miss)
        return HOTSHELF_OK;
    buffer_rewind(call->reply->out, start);
    return after_miss(call, visible->access);
}

static hotshelf_status read_events(struct call *call)
{
    const struct request *request = call->request;
    if (request_has(request, READ_AFTER) && request_has(request, READ_AS))
        return REFUSE(call, HOTSHELF_INVALID, "give AFTER or AS, not both");
    struct topics copy;
    const struct topics *topics = events_fetch_topics(call, &copy);
    struct event_access access = events_access(call);
    struct visible_events visible = events_visible_to(call, &access, topics);
    if (request->wait && request->wait->is_over == events_is_slice_due &&
        request->wait->subject > 0)
        return reply_next_slice(call, topics, &visible);
    int64_t id = request->args[READ_AFTER].number;
    if ((uint64_t)id > topics_last_id(topics, request->args[TOPIC].number))
        return refuse_ahead(call, &visible, (uint64_t)id);
    int64_t position = UNSET;
    hotshelf_status status =
        request_has(request, READ_AS) ? find_position(call, topics, &position) : HOTSHELF_OK;
    if (status)
        return status;
    position = request_has(request, READ_AFTER) ? id : position;
    uint64_t after = position == UNSET
                         ? visible.last_gone
                         : ids_to_number(call->view, visible.skips, (uint64_t)position);
    status = check_gap(call, topics, &visible, after);
    uint64_t passed = visible_events_count(&visible, after);
    if (access.miss || status)
        return access.miss ? after_miss(call, &access) : status;

    if (passed == visible.total && events_block_ms(request) > 0 && request->wait)
        return await(call, has_new_events, visible.stream->newest, events_block_ms(request));
    return begin_reply(call, &visible, (struct progress){after, passed, visible.total - passed});
}

const struct command events_read = {
    .name = "EVENTS.READ",
    .opcode = 0x0601,
    .flags = COMMAND_READ | COMMAND_TOPIC,
    .route = ROUTE_LOCAL,
    PARAMS(read_params),
    .run = read_events,
    .help = "Replies a topic's events in order, and with BLOCK waits for the first.",
    .example = "EVENTS.READ todo AS mailer COUNT 10",
};
