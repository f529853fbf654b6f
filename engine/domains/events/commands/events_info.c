/* EVENTS.INFO. */
#include "engine/domains/events/commands/events_handlers.h"

/* The consumers of the request's topic that have one tenant and one state. */
struct tenant_consumers {
    const struct topics *topics;
    struct event_access *access;
    struct bytes tenant;
    enum consumer_state state;
    const struct visible_events *visible; /* null unless they are the request's own */
};

/*
 * For a tenant's own consumers, the lag counts the events that it can see. For other tenants'
 * consumers, an administrator needs to know how many events they hold, so it counts
 * everyone's events, from the first that the consumer has yet to acknowledge.
 */
static int64_t lag_of(struct call *call, const struct tenant_consumers *group,
                      const struct consumer *consumer)
{
    struct visible_events visible =
        group->visible ? *group->visible
                       : visible_events_open(call->view, group->access, group->topics,
                                             call->request->args[TOPIC].number,
                                             consumer->sees_all ? NO_TENANT : group->tenant);
    uint64_t after = ids_to_number(call->view, visible.skips, (uint64_t)consumer->acknowledged);
    /* There may be more consumers than the cache has frames, so what each has needed is kept. */
    group->access->remembers = after > visible.last_gone;
    uint64_t passed = visible_events_count(&visible, after);
    group->access->remembers = false;
    if (group->visible)
        return (int64_t)(visible.total - passed);
    if (after < visible.last_gone && after < visible_events_number(&visible, passed))
        return (int64_t)(visible.stream->newest - after);
    if (passed == visible.total)
        return 0;
    uint64_t next = visible_events_number(&visible, passed + 1);
    return (int64_t)(visible.stream->newest - MAX(next - 1, after));
}

enum column { NOTHING, POSITION, LAG };

/*
 * Replies a name and a number for each of the group's consumers in `list`, except those whose name
 * is also in `except`. Returns how many; with NOTHING it only counts.
 */
static size_t reply_consumers(struct call *call, const struct tenant_consumers *group,
                              enum column column, shm_ref list, shm_ref except)
{
    size_t count = 0;
    struct packed_list_cursor cursor;
    packed_list_open_at(&cursor, call->view, list);
    for (const struct consumer *consumer; (consumer = packed_list_next(&cursor));) {
        if (consumer->state != group->state ||
            consumers_find(call->view, except, consumer_name(consumer)).size)
            continue;
        count++;
        if (column == NOTHING)
            continue;
        reply_text(call->reply, consumer_name(consumer));
        reply_integer(call->reply,
                      column == LAG ? lag_of(call, group, consumer) : consumer->acknowledged);
    }
    return count;
}

static size_t reply_pairs(struct call *call, const struct tenant_consumers *group,
                          enum column column)
{
    int64_t topic = call->request->args[TOPIC].number;
    shm_ref own = consumers_of(call->view, group->topics, topic, group->tenant);
    size_t count = reply_consumers(call, group, column, own, 0);
    if (!group->visible || group->tenant.size == 0)
        return count;
    shm_ref shared = consumers_of(call->view, group->topics, topic, NO_TENANT);
    struct tenant_consumers inherited = *group;
    inherited.state = CONSUMER_INHERITED;
    count += reply_consumers(call, group, column, shared, own);
    return count + reply_consumers(call, &inherited, column, shared, own);
}

/* Adds {consumers, lag} to a map. */
static void reply_group(struct call *call, const struct tenant_consumers *group)
{
    size_t count = reply_pairs(call, group, NOTHING);
    reply_word(call->reply, "consumers");
    reply_map(call->reply, count);
    reply_pairs(call, group, POSITION);
    reply_word(call->reply, "lag");
    reply_map(call->reply, count);
    reply_pairs(call, group, LAG);
}

static size_t reply_unless_empty(struct call *call, const struct tenant_consumers *group)
{
    if (reply_pairs(call, group, NOTHING) == 0)
        return 0;
    reply_text(call->reply, group->tenant);
    reply_map(call->reply, 2);
    reply_group(call, group);
    return 1;
}

static size_t reply_others(struct call *call, struct event_access *access,
                           const struct topics *topics)
{
    size_t count = reply_unless_empty(
        call, &(struct tenant_consumers){topics, access, NO_TENANT, CONSUMER_INHERITED});
    struct packed_list_cursor tenants;
    packed_list_open_at(
        &tenants, call->view,
        consumers_tenant_list(call->view, topics, call->request->args[TOPIC].number));
    for (const struct consumer *entry;
         reply_yield(call->reply) && (entry = packed_list_next(&tenants));)
        if (!bytes_equal(consumer_name(entry), events_tenant(call->request)))
            count += reply_unless_empty(
                call, &(struct tenant_consumers){topics, access, consumer_name(entry)});
    return count;
}

static hotshelf_status info(struct call *call)
{
    struct topics copy;
    const struct topics *topics = events_fetch_topics(call, &copy);
    struct event_access access = events_access(call);
    struct visible_events visible = events_visible_to(call, &access, topics);
    uint64_t gone = visible_events_gone(&visible);
    bool sees_all = !rights_confined_to(call->request, RIGHT_ADMIN).data;
    struct reply *reply = call->reply;
    reply_map(reply, sees_all ? 9 : 7);
    reply_field_integer(reply, "oldest",
                        gone < visible.total ? (int64_t)visible_events_id(&visible, gone + 1)
                                             : UNSET);
    reply_field_integer(reply, "newest", (int64_t)visible_events_id(&visible, visible.total));
    reply_group(call, &(struct tenant_consumers){topics, &access, events_tenant(call->request),
                                                 .visible = &visible});
    reply_field_integer(reply, "total", (int64_t)visible.total);
    reply_field_integer(reply, "kept", (int64_t)(visible.total - gone));
    reply_word(reply, "tenants");
    size_t start = reply->out->size;
    size_t count = sees_all ? reply_others(call, &access, topics) : 0;
    size_t head = reply->out->size;
    reply_map(reply, count);
    reply_move_back(reply, head, start);
    if (sees_all) {
        reply_field_integer(reply, "disk_events",
                            (int64_t)(visible.stream->dropped - visible.last_gone));
        reply_field_integer(reply, "disk_bytes",
                            (int64_t)topics->retention[visible.topic].file_bytes);
    }
    /* The console must answer without the server, so it makes do with estimates. */
    bool may_estimate = access.miss == EVENT_OUT_OF_REACH && !call->request->wait;
    return access.miss && !may_estimate ? events_after_miss(call, &access) : HOTSHELF_OK;
}

static const struct param info_params[] = {TOPIC_PARAM};

const struct command events_info = {
    .name = "EVENTS.INFO",
    .opcode = 0x0603,
    .flags = COMMAND_READ | COMMAND_TOPIC,
    .route = ROUTE_LOCAL,
    PARAMS(info_params),
    .run = info,
    .help = "Replies a topic's oldest and newest ids, its counts and its consumers.",
    .example = "EVENTS.INFO todo",
};
