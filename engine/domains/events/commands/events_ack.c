/* EVENTS.ACK and EVENTS.FORGET. */
#include "engine/core/writer.h"
#include "engine/domains/events/commands/events_handlers.h"

#include <inttypes.h>

enum { CONSUMER = 1, ACK_ID };

/* If this is the tenant's first use of a shared consumer, also marks that one as inherited. */
static hotshelf_status move(struct call *call, const struct consumer_match *match,
                            const struct consumer_moved *fact)
{
    enum heap_need need = !match->own.size              ? HEAP_CONSUMER
                          : fact->acknowledged == UNSET ? HEAP_DELETE
                                                        : HEAP_FREE;
    hotshelf_status status = writer_emit(call, need, &consumer_moved, fact);
    if (!status && !match->own.size && match->shared.size)
        writer_add(call, &consumer_moved,
                   &(struct consumer_moved){
                       .consumer = fact->consumer,
                       .topic = fact->topic,
                       .acknowledged = match->shared.acknowledged,
                       .tenant = NO_TENANT,
                       .state = CONSUMER_INHERITED,
                       .sees_all = true,
                   });
    return status;
}

static bool has_room(struct view *view, shm_ref list)
{
    uint32_t count = 0;
    struct packed_list_cursor cursor;
    packed_list_open_at(&cursor, view, list);
    for (const struct consumer *consumer; (consumer = packed_list_next(&cursor));)
        count += consumer->state != CONSUMER_FORGOTTEN;
    return count < CONSUMERS_MAX;
}

static const struct param ack_params[] = {
    TOPIC_PARAM,
    [CONSUMER] = {.name = "consumer",
                  .type = PARAM_NAME,
                  .help = "The consumer's name. Its first ACK creates it."},
    [ACK_ID] =
        {.name = "id",
         .type = PARAM_INTEGER,
         .max = INT64_MAX,
         .help =
             "The last event that it has handled, or 0 for none yet. A position never moves back."},
};

static hotshelf_status acknowledge(struct call *call)
{
    const struct request *request = call->request;
    struct consumer_moved fact = {
        .consumer = request->args[CONSUMER].text,
        .topic = request->args[TOPIC].number,
        .acknowledged = request->args[ACK_ID].number,
        .tenant = events_tenant(request),
        .state = CONSUMER_ACTIVE,
        .sees_all = !rights_confined_to(request, RIGHT_ADMIN).data,
    };
    const struct topics *topics = view_peek(call->view, call->root->topics);
    if ((uint64_t)fact.acknowledged > topics_last_id(topics, fact.topic)) {
        struct visible_events visible = events_visible_to(call, NULL, topics);
        return REFUSE(call, HOTSHELF_INVALID, "id %" PRId64 " is after the newest event, %" PRIu64,
                      fact.acknowledged, visible_events_id(&visible, visible.total));
    }
    struct consumer_match match =
        consumers_match(call->view, topics, fact.topic, fact.tenant, fact.consumer);
    if (match.own.size && match.own.state == CONSUMER_ACTIVE && fact.acknowledged <= match.position)
        return reply_ok(call->reply);
    if (match.position == UNSET && fact.topic == TOPIC_CHANGE)
        return REFUSE(call, HOTSHELF_NOT_FOUND, "there is no mirror %s; see MIRROR.BEGIN",
                      QUOTE(fact.consumer));
    if (match.position != UNSET)
        fact.acknowledged = MAX(fact.acknowledged, match.position);
    else if (!has_room(call->view, consumers_of(call->view, topics, fact.topic, fact.tenant)))
        return REFUSE(call, HOTSHELF_TOO_LARGE,
                      "the topic has %d consumers%s, which is the limit; see EVENTS.FORGET",
                      CONSUMERS_MAX, request->tenant ? " of this tenant's" : "");
    hotshelf_status status = move(call, &match, &fact);
    return status ? status : reply_ok(call->reply);
}

const struct command events_ack = {
    .name = "EVENTS.ACK",
    .opcode = 0x0602,
    .flags = COMMAND_WRITE | COMMAND_TOPIC | COMMAND_FREES_DISK,
    .route = ROUTE_LOCAL,
    PARAMS(ack_params),
    .run = WRITER_ONLY(acknowledge),
    .help = "Stores that a consumer has handled a topic's events up to an id.",
    .example = "EVENTS.ACK todo mailer 0",
};

enum { FORGET_TENANT = 2 };

static const struct param forget_params[] = {
    TOPIC_PARAM,
    [CONSUMER] = {.name = "consumer", .type = PARAM_NAME, .help = "The consumer's name."},
    [FORGET_TENANT] = {.keyword = "TENANT",
                       .name = "name",
                       .type = PARAM_TEXT,
                       .max = TENANT_NAME_MAX,
                       .help = "The tenant whose consumer it is. This needs the right admin.",
                       .if_omitted = "the caller's own tenant"},
};

static hotshelf_status forget(struct call *call)
{
    const struct request *request = call->request;
    struct consumer_moved fact = {
        .consumer = request->args[CONSUMER].text,
        .topic = request->args[TOPIC].number,
        .acknowledged = UNSET,
        .tenant = events_tenant(request),
    };
    if (request_has(request, FORGET_TENANT)) {
        if (rights_confined_to(request, RIGHT_ADMIN).data)
            return REFUSE(call, HOTSHELF_NOPERM,
                          "TENANT needs the right admin, which tenant %s lacks",
                          QUOTE(fact.tenant));
        fact.tenant = request->args[FORGET_TENANT].text;
    }
    struct consumer_match match =
        consumers_match(call->view, view_peek(call->view, call->root->topics), fact.topic,
                        fact.tenant, fact.consumer);
    reply_integer(call->reply, match.position != UNSET);
    if (match.position == UNSET)
        return HOTSHELF_OK;
    if (match.shared.size) {
        fact.acknowledged = 0;
        fact.state = CONSUMER_FORGOTTEN;
    }
    return move(call, &match, &fact);
}

const struct command events_forget = {
    .name = "EVENTS.FORGET",
    .opcode = 0x0604,
    .flags = COMMAND_WRITE | COMMAND_TOPIC | COMMAND_FREES_DISK,
    .is_audited = true,
    .route = ROUTE_LOCAL,
    PARAMS(forget_params),
    .run = WRITER_ONLY(forget),
    .help = "Forgets a consumer's position. Replies 1 if it had one.",
    .example = "EVENTS.FORGET todo mailer",
};
