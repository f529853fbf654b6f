#include "net/replication/replication_commands.h"

#include "engine/runtime/engine_shard.h"
#include "net/protocol/opcodes.h"
#include "net/replication/refusals.h"
#include "net/replication/replication_state.h"
#include "net/replication/role.h"
#include "net/routing/shard_mailbox.h"
#include "net/server/session_call.h"

#define FAILOVER_TIMEOUT_DEFAULT_MS 5000
#define FAILOVER_TIMEOUT_MAX_MS 600000

static hotshelf_status wait_without_timeout(struct call *call)
{
    call->request->wait->most_ms = UNSET;
    return command_wait(call);
}

static hotshelf_status promote(struct call *call, struct replication *replication)
{
    struct failure failure;
    if (replication_is_remote(replication))
        return REFUSE(call, HOTSHELF_ERR,
                      "this is a remote follower, which may lack writes; use REGION.PROMOTE");
    if (replication->role == ROLE_FOLLOWER && role_promote_by_hand(replication, &failure))
        return REFUSE(call, HOTSHELF_ERR, "%s", failure.text);
    return replication->role == ROLE_PROMOTING ? wait_without_timeout(call) : reply_ok(call->reply);
}

static hotshelf_status follow(struct call *call, struct replication *replication)
{
    struct bytes host = call->request->args[0].text;
    struct address leader;
    int64_t port;
    if (!parse_integer(call->request->args[1].text, &port) || port < 1 || port > UINT16_MAX)
        return REFUSE(call, HOTSHELF_ERR, "Invalid master port");
    if (!address_set(&leader, host, (uint16_t)port))
        return REFUSE(call, HOTSHELF_ERR, "%s is no host", QUOTE(host));
    if (replication->role == ROLE_FOLLOWER &&
        replication->node_file.stored.role == STORED_FOLLOWER &&
        !replication->upstream.has_choice && address_equal(&leader, &replication->upstream.leader))
        return reply_ok(call->reply);
    struct failure failure;
    if (handshake_check_privacy(server_options(replication->server), &leader, &failure) ||
        role_follow(replication, &leader, 0, call_session_id(call), &failure))
        return REFUSE(call, HOTSHELF_ERR, "%s", failure.text);
    return reply_ok(call->reply);
}

static hotshelf_status replicaof(struct call *call)
{
    struct replication *replication = server_replication(call_server(call));
    bool promotes =
        is_word(call->request->args[0].text, "NO") && is_word(call->request->args[1].text, "ONE");
    if (replication_uses_etcd(replication))
        return REFUSE(call, HOTSHELF_ERR, "etcd decides which node leads; use FAILOVER");
    if (!promotes && !replication->options.is_possible)
        return REFUSE(call, HOTSHELF_ERR, "an embedded engine cannot follow");
    if (!promotes && replication->switchover.stage != SWITCHOVER_NONE)
        return REFUSE(call, HOTSHELF_ERR, "REPLICAOF not allowed while failing over");
    /* Its own earlier writes are answered first, as stepping down would leave them unanswered. */
    if (call_follows_deferred_replies(call))
        return wait_without_timeout(call);
    return promotes ? promote(call, replication) : follow(call, replication);
}

static const struct param replicaof_params[] = {
    {.name = "host|NO",
     .type = PARAM_NAME,
     .help = "The host of the leader to follow. `NO ONE` makes this node the leader instead."},
    {.name = "port|ONE",
     .type = PARAM_NAME,
     .help = "The leader's port for clients, or its relay port."},
};

const struct command replication_replicaof = {
    .name = "REPLICAOF",
    .opcode = OPCODE_REPLICAOF,
    .flags = CONNECTION_FLAGS | COMMAND_ADMIN | COMMAND_NO_MULTI,
    .route = ROUTE_LOCAL,
    PARAMS(replicaof_params),
    .run = replicaof,
    .help = "Follows that node, or with NO ONE takes the lead under a new epoch.",
    .example = "REPLICAOF 10.0.0.1 7400",
};

enum { TO_HOST, TO_PORT, TIMEOUT };

static const struct param failover_params[] = {
    [TO_HOST] = {"TO", "host", PARAM_NAME,
                 .help = "The host of the follower that is to take over, as ROLE shows it.",
                 .if_omitted = "the follower that has synced most"},
    [TO_PORT] = {NULL, "port", PARAM_INTEGER, .follows = true, .min = 1, .max = UINT16_MAX,
                 .help = "That follower's port for clients, or its relay port.",
                 .if_omitted = "the follower that has synced most"},
    [TIMEOUT] = {"TIMEOUT", "milliseconds", PARAM_INTEGER, .fallback = FAILOVER_TIMEOUT_DEFAULT_MS,
                 .min = 1, .max = FAILOVER_TIMEOUT_MAX_MS,
                 .help = "How long the follower has to catch up. After that, this node goes on "
                         "leading.",
                 .if_omitted = "5000"},
};

static bool is_named(const struct follower *follower, const struct request *request)
{
    int64_t port = request->args[TO_PORT].number;
    return bytes_equal(bytes_of(follower->address.host), request->args[TO_HOST].text) &&
           (port == follower->address.port || port == follower->relay_port);
}

static const struct follower *choose_successor(const struct followers *followers, int64_t now_ms,
                                               const struct request *request)
{
    const struct follower *best = NULL;
    for (size_t i = 0; i < REPL_FOLLOWERS_MAX; i++) {
        const struct follower *follower = &followers->each[i];
        if (follower_is_healthy(follower, now_ms) && follower->relay_port &&
            (!request_has(request, TO_HOST) || is_named(follower, request)) &&
            follower_is_better(follower, best))
            best = follower;
    }
    return best;
}

static hotshelf_status begin_switchover(struct call *call, struct replication *replication)
{
    const struct request *request = call->request;
    int64_t now_ms = replication_now_ms(replication);
    if (!replication_leads(replication))
        return refusals_explain(replication, COMMAND_WRITE, call->refusal);
    if (replication->switchover.stage != SWITCHOVER_NONE)
        return REFUSE(call, HOTSHELF_ERR, "FAILOVER already in progress");
    if (server_options(replication->server)->tenants && !replication->options.tenant)
        return REFUSE(call, HOTSHELF_ERR, "this node could not follow: it has no --follow-as");
    const struct follower *successor = choose_successor(&replication->followers, now_ms, request);
    if (!successor)
        return REFUSE(call, HOTSHELF_ERR, "no %sfollower is connected and has a --relay-port",
                      request_has(request, TO_HOST) ? "such " : "");
    switchover_begin(&replication->switchover, successor, now_ms + request->args[TIMEOUT].number,
                     call_session_id(call));
    engine_take_writes(replication->engine, false);
    return HOTSHELF_OK;
}

static hotshelf_status failover(struct call *call)
{
    struct replication *replication = server_replication(call_server(call));
    const struct switchover *switchover = &replication->switchover;
    hotshelf_status status =
        call->request->wait->resumed ? HOTSHELF_OK : begin_switchover(call, replication);
    if (status)
        return status;
    if (switchover->stage != SWITCHOVER_NONE)
        return wait_without_timeout(call);
    *call->refusal = switchover->refusal;
    return switchover->status ? switchover->status : reply_ok(call->reply);
}

const struct command replication_failover = {
    .name = "FAILOVER",
    .opcode = OPCODE_FAILOVER,
    .flags = CONNECTION_FLAGS | COMMAND_ADMIN | COMMAND_NO_MULTI,
    .route = ROUTE_LOCAL,
    PARAMS(failover_params),
    .run = failover,
    .help = "Hands the lead to a follower, losing nothing, and replies once this node follows it.",
    .example = "FAILOVER TO 10.0.0.2 7400 TIMEOUT 10000",
};

/* REGION.PROMOTE, the only way by which a remote follower comes to lead */

#define ADVICE_BEFORE                                                                              \
    "Nothing has changed. With CONFIRM, writes acknowledged after complete_until may be lost, "    \
    "and coupons_at_risk are paused. Stop the old leader first, and note which coupons are "       \
    "paused already"
#define ADVICE_AFTER                                                                               \
    "Keep the old leader stopped. For each paused coupon, find how many grants it issued that "    \
    "are not here, lower the stock by so many with COUPON.STOCK, and then send COUPON.RESUME"

#define ADVICE_FOR_SHARD                                                                           \
    "This is one shard. hotshelf cluster promote compares all the shards of this region, and "     \
    "promotes them together"

static struct region_risk assess(struct replication *replication, struct pacer *pacer)
{
    struct engine *engine = replication->engine;
    struct stock_at_risk stock = engine_stock_at_risk(engine, pacer);
    int64_t fresh_ms = replication->staleness.fresh_ms;
    int64_t age_ms = replication_now_ms(replication) - fresh_ms;
    return (struct region_risk){
        .last_batch = engine_applied(engine)->number,
        .complete_until_ms =
            fresh_ms > SHM_NEVER_FRESH_MS ? engine_clock_ms(engine) - age_ms : UNSET,
        .last_write_ms = engine_stored_ms(engine),
        .stock = stock,
        .is_linked = replication->upstream.stage == UPSTREAM_STREAMING,
    };
}

/* As it is now, unlike the risk. */
static void reply_shard(struct reply *reply, const struct replication *replication)
{
    const struct shard_state *shard = engine_shard(replication->engine);
    struct shard_counters counters = engine_shard_counters(replication->engine);
    reply_map(reply, 15);
    reply_field_integer(reply, "settled", replication->node_file.stored.region == REGION_PROMOTED);
    reply_field_integer(reply, "number", shard->number);
    reply_field_integer(reply, "catalog", shard->catalog_number);
    reply_field_integer(reply, "map_version", shard->map_version);
    reply_field_integer(reply, "catalog_version", shard->catalog_newest);
    reply_field_integer(reply, "borrowers", shard->borrowers);
    reply_field_integer(reply, "move_stage", shard->move.stage);
    reply_field_integer(reply, "move_id", shard->move.id);
    reply_field_integer(reply, "move_first", shard->move.first);
    reply_field_integer(reply, "move_last", shard->move.last);
    reply_field_integer(reply, "last_grant", counters.last_grant);
    reply_field_integer(reply, "last_ticket", counters.last_ticket);
    reply_field_integer(reply, "time", engine_stored_ms(replication->engine));
    reply_field_integer(reply, "must_report", counters.must_report);
    reply_field_text(
        reply, "slots",
        (struct bytes){(const char *)engine_slots(replication->engine), sizeof(struct slot_set)});
}

static hotshelf_status reply_risk(struct reply *reply, const struct replication *replication,
                                  const struct region_risk *risk, bool is_promoted)
{
    bool is_shard = engine_shard(replication->engine) != NULL;
    reply_map(reply, 8 + (size_t)is_shard);
    reply_field_integer(reply, "promoted", is_promoted);
    reply_field_integer(reply, "complete_until", risk->complete_until_ms);
    reply_field_integer(reply, "last_write", risk->last_write_ms);
    reply_field_integer(reply, "last_batch", (int64_t)risk->last_batch);
    reply_field_integer(reply, "linked", risk->is_linked);
    reply_field_integer(reply, "coupons_at_risk", risk->stock.coupons);
    reply_field_integer(reply, "stock_at_risk", risk->stock.units);
    reply_field_word(reply, "advice",
                     is_shard      ? ADVICE_FOR_SHARD
                     : is_promoted ? ADVICE_AFTER
                                   : ADVICE_BEFORE);
    if (is_shard) {
        reply_word(reply, "shard");
        reply_shard(reply, replication);
    }
    return HOTSHELF_OK;
}

/* The reply does not wait for a pause that itself waits for a follower, or for room. */
static bool is_under_way(const struct replication *replication)
{
    const struct engine *engine = replication->engine;
    if (replication->role == ROLE_FOLLOWER)
        return false;
    return replication->node_file.stored.region == REGION_REMOTE ||
           (engine_is_pausing_coupons(engine) && engine_ack(engine) != HOTSHELF_ACK_REPLICA &&
            !engine_disk_is_full(engine));
}

void replication_commands_advance(struct replication *replication)
{
    if (!replication->region.is_awaited || is_under_way(replication))
        return;
    replication->region.is_awaited = false;
    server_wake_sessions(replication->server);
}

static hotshelf_status await_promotion(struct call *call, struct replication *replication)
{
    if (is_under_way(replication)) {
        replication->region.is_awaited = true;
        return wait_without_timeout(call);
    }
    if (replication->role == ROLE_FOLLOWER)
        return REFUSE(call, HOTSHELF_ERR, "this node has been made to follow again meanwhile");
    return reply_risk(call->reply, replication, &replication->region.risk, true);
}

enum { CONFIRM, SETTLED };

/* From here on, it may be started as a node of a cluster. */
static hotshelf_status finish_settling(struct call *call, struct replication *replication)
{
    struct node_record record = replication->node_file.stored;
    const struct shard_state *shard = engine_shard(replication->engine);
    if (!shard || (record.region != REGION_SETTLING && record.region != REGION_PROMOTED))
        return REFUSE(call, HOTSHELF_ERR, "this node is not a promoted shard");
    if (record.region == REGION_SETTLING && shard->move.stage != MOVE_NONE)
        return REFUSE(call, HOTSHELF_ERR, "this shard still has a move");
    record.region = REGION_PROMOTED;
    struct failure failure;
    if (node_file_store(&replication->node_file, record, &failure))
        return REFUSE(call, HOTSHELF_ERR, "%s", failure.text);
    refusals_update(replication);
    return reply_risk(call->reply, replication, &replication->region.risk, true);
}

static hotshelf_status promote_region(struct call *call)
{
    struct replication *replication = server_replication(call_server(call));
    const struct shard_mailbox *mailbox = server_options(replication->server)->shard;
    bool is_in_region = mailbox && mailbox->is_remote;
    if (request_has(call->request, SETTLED))
        return finish_settling(call, replication);
    if (call->request->wait->resumed || (is_in_region && replication->role != ROLE_FOLLOWER))
        return await_promotion(call, replication);
    if (!replication_is_remote(replication))
        return REFUSE(call, HOTSHELF_ERR, "this node is not a remote follower");
    if (engine_log_end(replication->engine)->last.number == 0)
        return REFUSE(call, HOTSHELF_ERR, "this node has yet to get any data from a leader");
    if (engine_shard(replication->engine) && !is_in_region)
        return REFUSE(call, HOTSHELF_ERR,
                      "a shard cannot be promoted alone; restart the region's nodes with --etcd, "
                      "--cluster and --shard, and run hotshelf cluster promote");
    if (!engine_shard(replication->engine) && is_in_region)
        return REFUSE(call, HOTSHELF_ERR, "this node has --shard, but its data is no shard's");
    struct region_risk risk = assess(replication, call->reply->pacer);
    if (!request_has(call->request, CONFIRM))
        return reply_risk(call->reply, replication, &risk, false);
    struct failure failure;
    if (role_promote_by_hand(replication, &failure))
        return REFUSE(call, HOTSHELF_ERR, "%s", failure.text);
    replication->region.risk = risk;
    return await_promotion(call, replication);
}

static const struct param region_params[] = {
    [CONFIRM] = {.keyword = "CONFIRM",
                 .type = PARAM_FLAG,
                 .help = "Accepts the loss: this node leads, and pauses every coupon that has "
                         "stock left. Without it, nothing changes."},
    [SETTLED] = {.keyword = "SETTLED",
                 .type = PARAM_FLAG,
                 .help = "For `hotshelf cluster promote`: this shard now agrees with the others."},
};

const struct command replication_region_promote = {
    .name = "REGION.PROMOTE",
    .opcode = OPCODE_REGION_PROMOTE,
    .flags = COMMAND_CONNECTION | COMMAND_ADMIN | COMMAND_NO_MULTI,
    .route = ROUTE_LOCAL,
    PARAMS(region_params),
    .run = promote_region,
    .help = "Replies what promoting this remote follower may lose, and with CONFIRM promotes it.",
    .example = "REGION.PROMOTE",
};

enum { WAIT_FOLLOWERS, WAIT_TIMEOUT };

/* Its `subject` is how many followers it wants, and `seen` what call_written_batch() gave. */
static bool have_enough_synced(const struct wait *wait, struct view *view)
{
    (void)view;
    struct replication *replication = server_replication(call_server_of_wait(wait));
    replication->is_ack_awaited = true;
    return replication->role != ROLE_LEADER || wait->seen == UINT64_MAX ||
           followers_count_synced(&replication->followers, wait->seen) >= (int64_t)wait->subject;
}

static hotshelf_status wait_for_followers(struct call *call)
{
    const union arg *args = call->request->args;
    struct replication *replication = server_replication(call_server(call));
    struct wait *wait = call->request->wait;
    int64_t timeout_ms;
    if (replication->role != ROLE_LEADER)
        return REFUSE(call, HOTSHELF_ERR, "WAIT cannot be used with replica instances.");
    if (!value_integer(args[WAIT_TIMEOUT].any, &timeout_ms))
        return REFUSE(call, HOTSHELF_ERR, "timeout is not an integer or out of range");
    if (timeout_ms < 0)
        return REFUSE(call, HOTSHELF_ERR, "timeout is negative");
    uint64_t batch = call_written_batch(call);
    int64_t count = followers_count_synced(&replication->followers, batch);
    if (count >= args[WAIT_FOLLOWERS].number || !wait) {
        reply_integer(call->reply, count);
        return HOTSHELF_OK;
    }
    /* Unlike one with no timeout, such a wait ends when its client goes. */
    wait->most_ms = timeout_ms == 0 ? DURATION_MAX_MS : MIN(timeout_ms, DURATION_MAX_MS);
    wait->is_over = have_enough_synced;
    wait->subject = (uint64_t)args[WAIT_FOLLOWERS].number;
    wait->seen = batch;
    replication->is_ack_awaited = true;
    return command_wait(call);
}

static const struct param wait_params[] = {
    [WAIT_FOLLOWERS] = {.name = "numreplicas",
                        .type = PARAM_INTEGER,
                        .min = INT64_MIN,
                        .max = INT64_MAX,
                        .help = "How many followers to wait for."},
    [WAIT_TIMEOUT] = {.name = "timeout",
                      .type = PARAM_ANY,
                      .help = "The most milliseconds to wait; 0 waits for ever."},
};

const struct command replication_wait = {
    .name = "WAIT",
    .opcode = OPCODE_WAIT,
    .flags = CONNECTION_FLAGS,
    .route = ROUTE_LOCAL,
    PARAMS(wait_params),
    .run = wait_for_followers,
    .help = "Waits for followers to sync this connection's writes, and replies how many have.",
    .example = "WAIT 1 100",
};
