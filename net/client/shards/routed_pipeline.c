#include "net/client/shards/routed_pipeline.h"

#include "net/client/shards/cluster_totals.h"
#include "net/client/shards/split_give.h"

#include <errno.h>

/* Whether it takes several exchanges, which are made when its reply is asked for. */
static bool is_compound(const struct routed_request *request)
{
    return routed_transaction_takes(request) || request->destination == TO_USERS_SHARDS ||
           request->destination == TO_ALL_SHARDS;
}

/* A round waits for all that is in flight, so a request that may block for ever runs alone too. */
static bool runs_alone(const struct routed_request *request)
{
    if (!request->command || request->command->flags & COMMAND_BLOCKS)
        return true;
    return request->destination == TO_CATALOG || request->destination == TO_OWN_NODE;
}

static size_t member_for(const struct router *router, const struct routed_request *request)
{
    bool is_about_node = !request->command || request->command->route == ROUTE_LOCAL;
    if (is_about_node && router_has_own_node(router))
        return OWN_NODE;
    /* A pause must not wait for the catalog's shard, and any node passes it on. */
    if (request->command && request->command->is_emergency)
        return router->home;
    return routed_member(router, request->destination, request->slot);
}

static void send_request(struct routed_pipeline *pipeline, struct routed_request *request)
{
    struct router *router = pipeline->router;
    size_t member = member_for(router, request);
    const hotshelf *inner = member == NO_SHARD ? NULL : router->members[member];
    if (member != NO_SHARD && pipeline->is_unreachable[member]) {
        fail(&router->handle->failure, 0, "shard %s cannot be reached",
             router->map.shards[member].name);
        routed_request_fail(request, -EHOSTUNREACH, router->handle->failure.text);
        request->state = REQUEST_BOUNCED;
        return;
    }
    bool follows_lost_request = inner && inner->link_error;
    int result = routed_request_send(router, request, member);
    if (router_may_pass(result) && !follows_lost_request && member != OWN_NODE) {
        request->state = REQUEST_BOUNCED;
        if (member < router->map.count)
            pipeline->is_unreachable[member] = true;
    } else {
        pipeline->has_failed |= result < 0;
    }
}

static void fail_unsent(struct routed_request *request)
{
    routed_request_fail(request, -ECONNABORTED,
                        "it was not sent, as an earlier command of the pipeline has failed");
}

static bool must_wait(const struct routed_request *request)
{
    const struct routed_request *previous = request->previous;
    return is_compound(request) || (previous && (runs_alone(request) || runs_alone(previous)));
}

static void send_unsent(struct routed_pipeline *pipeline)
{
    for (struct routed_request *request; (request = pipeline->unsent) && !must_wait(request);
         pipeline->unsent = request->next) {
        if (request->state == REQUEST_ANSWERED)
            continue;
        if (pipeline->has_failed)
            fail_unsent(request);
        else
            send_request(pipeline, request);
    }
}

void routed_pipeline_add(struct routed_pipeline *pipeline, struct routed_request *request)
{
    request->previous = pipeline->last;
    *(pipeline->last ? &pipeline->last->next : &pipeline->first) = request;
    pipeline->last = request;
    if (!pipeline->unsent)
        pipeline->unsent = request;
    send_unsent(pipeline);
}

static void receive(struct routed_pipeline *pipeline, struct routed_request *request)
{
    int result = routed_request_receive(pipeline->router, request);
    if (router_is_bounce(result) && request->member != OWN_NODE)
        request->state = REQUEST_BOUNCED;
    pipeline->has_failed |= result < 0;
}

static void mark(struct slot_set *set, const struct routed_request *request)
{
    if (request->destination == TO_SLOT)
        slot_set_put(set, (struct slot_range){request->slot, request->slot}, true);
}

static bool is_marked(const struct slot_set *set, const struct routed_request *request)
{
    return request->destination == TO_SLOT && slot_set_has(set, request->slot);
}

/* Two reads may change places. */
static void refuse_overtaken(struct routed_pipeline *pipeline)
{
    struct slot_set written = {0};
    struct slot_set touched = {0};
    for (struct routed_request *request = pipeline->unsent ? pipeline->unsent->previous
                                                           : pipeline->last;
         request; request = request->previous) {
        bool writes = routed_request_may_write(request);
        if (request->state == REQUEST_BOUNCED && is_marked(writes ? &touched : &written, request)) {
            routed_request_refuse(request, HOTSHELF_TRYAGAIN,
                                  "its shard could not take it, and then ran a later command for "
                                  "the same slot");
            pipeline->has_failed = true;
        } else if (request->state == REQUEST_ANSWERED && !router_is_bounce(request->status)) {
            mark(&touched, request);
            if (writes)
                mark(&written, request);
        }
    }
}

/* Receives all that is in flight. Returns whether any request is left to be sent again. */
static bool gather(struct routed_pipeline *pipeline)
{
    router_flush(pipeline->router);
    for (struct routed_request *at = pipeline->first; at != pipeline->unsent; at = at->next)
        if (at->state == REQUEST_IN_FLIGHT)
            receive(pipeline, at);
    refuse_overtaken(pipeline);
    struct slot_set failed = {0};
    bool has_bounced = false;
    for (struct routed_request *at = pipeline->first; at != pipeline->unsent; at = at->next) {
        if (at->state == REQUEST_BOUNCED && is_marked(&failed, at))
            fail_unsent(at);
        if (at->state == REQUEST_ANSWERED && router_may_pass(at->status))
            mark(&failed, at);
        has_bounced |= at->state == REQUEST_BOUNCED;
    }
    return has_bounced;
}

/*
 * A shard may begin to serve a slot between any two requests, and the later would then overtake.
 * So each slot's first request goes ahead, and the others follow once that has been taken.
 */
static void send_first_of_each_slot(struct routed_pipeline *pipeline)
{
    struct slot_set tried = {0};
    for (struct routed_request *at = pipeline->first; at != pipeline->unsent; at = at->next) {
        at->is_tried = at->state == REQUEST_BOUNCED && !is_marked(&tried, at);
        if (!at->is_tried)
            continue;
        mark(&tried, at);
        send_request(pipeline, at);
    }
}

static void send_others(struct routed_pipeline *pipeline)
{
    struct slot_set refused = {0};
    for (struct routed_request *at = pipeline->first; at != pipeline->unsent; at = at->next) {
        if (at->state == REQUEST_BOUNCED && at->is_tried)
            mark(&refused, at);
        else if (at->state == REQUEST_BOUNCED && !is_marked(&refused, at))
            send_request(pipeline, at);
    }
}

/* Afterwards, every request that has been sent is answered. */
static void run_rounds(struct routed_pipeline *pipeline)
{
    struct retries retries = {0};
    while (gather(pipeline) && router_try_again(pipeline->router, &retries)) {
        memset(pipeline->is_unreachable, 0, sizeof pipeline->is_unreachable);
        send_first_of_each_slot(pipeline);
        if (gather(pipeline))
            send_others(pipeline);
    }
    memset(pipeline->is_unreachable, 0, sizeof pipeline->is_unreachable);
    for (struct routed_request *at = pipeline->first; at != pipeline->unsent; at = at->next) {
        if (at->state == REQUEST_BOUNCED) {
            routed_request_give_up(at);
            pipeline->has_failed = true;
        }
    }
}

static void run_compound(struct routed_pipeline *pipeline, struct routed_request *request)
{
    if (routed_transaction_takes(request)) {
        pipeline->unsent =
            routed_transaction_run(&pipeline->transaction, request, &pipeline->has_failed);
        return;
    }
    pipeline->unsent = request->next;
    if (pipeline->has_failed)
        fail_unsent(request);
    else if (request->destination == TO_USERS_SHARDS)
        split_give_run(pipeline->router, request);
    else
        cluster_totals_run(pipeline->router, request);
    pipeline->has_failed |= router_may_pass(request->status);
}

struct routed_request *routed_pipeline_take(struct routed_pipeline *pipeline)
{
    struct routed_request *request = pipeline->first;
    if (request == pipeline->unsent) {
        run_compound(pipeline, request);
    } else if (request->state != REQUEST_ANSWERED) {
        router_flush(pipeline->router);
        if (request->state == REQUEST_IN_FLIGHT)
            receive(pipeline, request);
        if (request->state == REQUEST_BOUNCED)
            run_rounds(pipeline);
    }
    pipeline->first = request->next;
    *(request->next ? &request->next->previous : &pipeline->last) = NULL;
    pipeline->has_failed &= pipeline->first != NULL;
    send_unsent(pipeline);
    return request;
}

void routed_pipeline_free(struct routed_pipeline *pipeline)
{
    for (struct routed_request *request; (request = pipeline->first);) {
        pipeline->first = request->next;
        routed_request_release(request);
    }
    routed_transaction_free(&pipeline->transaction);
}
