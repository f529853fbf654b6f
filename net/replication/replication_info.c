#include "net/replication/replication_info.h"

#include "engine/runtime/replica.h"
#include "net/io/time.h"
#include "net/server/connection_commands.h"

#include <inttypes.h>

static hotshelf_status promote(struct call *call, struct server *server)
{
    struct replication *replication = &server->replication;
    struct wait *wait = call->request->wait;
    struct failure failure;
    if (replication->role == ROLE_FOLLOWER) {
        if (engine_ack(server->engine) == HOTSHELF_ACK_REPLICA &&
            !server->options.replication.has_relay)
            return REFUSE(call, HOTSHELF_ERR,
                          "under --ack replica a leader needs a follower, and this node can have "
                          "none; restart it with --relay-port, or with --ack disk to go on alone");
        if (replication_promote(server, batch_next_era(replication_epoch_seen(server)),
                                SHM_ANY_NODE, &failure))
            return REFUSE(call, HOTSHELF_ERR, "%s", failure.text);
        replication->lead_from_ms = time_steady_ms() + STALENESS_PROMOTION_WAIT_MS;
    }
    if (replication->role != ROLE_PROMOTED)
        return reply_ok(call->reply);
    wait->most_ms = UNSET;
    return command_wait(call);
}

static hotshelf_status follow(struct call *call, struct session *session)
{
    struct server *server = session->server;
    struct bytes host = call->request->args[0].text;
    struct address leader;
    int64_t port;
    if (!parse_integer(call->request->args[1].text, &port) || port < 1 || port > UINT16_MAX)
        return REFUSE(call, HOTSHELF_ERR, "Invalid master port");
    if (!address_set(&leader, host, (uint16_t)port))
        return REFUSE(call, HOTSHELF_ERR, "%s is no host", QUOTE(host));
    if (server->replication.role == ROLE_FOLLOWER &&
        server->replication.node.role == NODE_FOLLOWER &&
        address_equal(&leader, &server->replication.upstream.leader))
        return reply_ok(call->reply);
    struct failure failure;
    if (replication_follow(server, &leader, session, &failure))
        return REFUSE(call, HOTSHELF_ERR, "%s", failure.text);
    return reply_ok(call->reply);
}

static hotshelf_status replicaof(struct call *call)
{
    struct session *session = connection_session(call);
    struct server *server = session->server;
    bool promotes =
        is_word(call->request->args[0].text, "NO") && is_word(call->request->args[1].text, "ONE");
    if (server->options.replication.mailbox)
        return REFUSE(call, HOTSHELF_ERR, "etcd decides which node leads; use FAILOVER");
    if (!promotes && !server->options.replication.is_possible)
        return REFUSE(call, HOTSHELF_ERR, "an embedded engine cannot follow");
    if (!promotes && server->replication.switchover.stage != SWITCHOVER_NONE)
        return REFUSE(call, HOTSHELF_ERR, "REPLICAOF not allowed while failing over");
    /* Its own earlier writes are answered first, as stepping down would leave them unanswered. */
    if (session->hold_count > 0) {
        call->request->wait->most_ms = UNSET;
        return command_wait(call);
    }
    return promotes ? promote(call, server) : follow(call, session);
}

static const struct param replicaof_params[] = {
    {.name = "host|NO", .type = PARAM_NAME},
    {.name = "port|ONE", .type = PARAM_NAME},
};

const struct command roles_replicaof = {
    .name = "REPLICAOF",
    .opcode = 0x0013,
    .flags = CONNECTION_FLAGS | COMMAND_ADMIN | COMMAND_NO_MULTI,
    .route = ROUTE_LOCAL,
    PARAMS(replicaof_params),
    .run = replicaof,
    .help = "Follows that node, or with NO ONE takes the lead under a new epoch.",
};

static const struct batch_header *position_of(const struct server *server)
{
    const struct engine *engine = server->engine;
    return engine_leads(engine) ? &engine_log_synced(engine)->last : engine_applied(engine);
}

static const char *link_word(const struct upstream *upstream)
{
    if (upstream->stage == UPSTREAM_FLOWING)
        return "connected";
    if (upstream->stage == UPSTREAM_RESTING)
        return upstream->leader.port ? "connect" : "none";
    return upstream->stage == UPSTREAM_ACCEPTED || upstream->handshake.is_fetching ? "sync"
                                                                                   : "connecting";
}

static size_t count_followers(const struct server *server)
{
    size_t count = 0;
    for (size_t i = 0; i < WIRE_FOLLOWERS_MAX; i++)
        count += server->replication.followers.each[i].node != 0;
    return count;
}

static void reply_number_as_text(struct reply *reply, uint64_t number)
{
    reply_word(reply, decimal_text((hotshelf_decimal){(int64_t)number, 0}).text);
}

static hotshelf_status role(struct call *call)
{
    const struct server *server = connection_session(call)->server;
    struct reply *reply = call->reply;
    if (!replication_leads(server)) {
        struct address leader = replication_leader(server);
        reply_list(reply, 5);
        reply_word(reply, "slave");
        reply_word(reply, leader.port ? leader.host : "?");
        reply_integer(reply, leader.port);
        reply_word(reply, link_word(&server->replication.upstream));
        reply_integer(reply, (int64_t)position_of(server)->number);
        return HOTSHELF_OK;
    }
    reply_list(reply, 3);
    reply_word(reply, "master");
    reply_integer(reply, (int64_t)engine_log_end(server->engine)->last.number);
    reply_list(reply, count_followers(server));
    for (size_t i = 0; i < WIRE_FOLLOWERS_MAX; i++) {
        const struct follower *follower = &server->replication.followers.each[i];
        if (!follower->node)
            continue;
        reply_list(reply, 3);
        reply_word(reply, follower->address.host);
        reply_number_as_text(reply, follower->address.port);
        reply_number_as_text(reply, follower->synced);
    }
    return HOTSHELF_OK;
}

const struct command roles_role = {
    .name = "ROLE",
    .opcode = 0x000c,
    .flags = CONNECTION_FLAGS,
    .route = ROUTE_LOCAL,
    .run = role,
    .help = "Replies whether this node leads, its position, and its followers or its leader.",
};

static void describe_leader(struct buffer *out, const struct server *server)
{
    const struct followers *followers = &server->replication.followers;
    uint64_t position = position_of(server)->number;
    buffer_printf(out, "role:master\r\nconnected_slaves:%zu\r\n", count_followers(server));
    size_t shown = 0;
    for (size_t i = 0; i < WIRE_FOLLOWERS_MAX; i++) {
        const struct follower *follower = &followers->each[i];
        if (!follower->node)
            continue;
        int64_t silent_ms = server->now_ms - follower->heard_ms;
        buffer_printf(out,
                      "slave%zu:ip=%s,port=%u,state=%s,offset=%" PRIu64 ",lag=%" PRId64
                      ",behind=%" PRIu64 ",counts=%d,node=%" PRIu64 "\r\n",
                      shown++, follower->address.host, follower->address.port,
                      follower->synced == 0                   ? "send_bulk"
                      : follower_is_healthy(server, follower) ? "online"
                                                              : "stalled",
                      follower->synced, MAX(silent_ms, 0) / SECOND_MS,
                      position - MIN(follower->synced, position),
                      follower_counts(followers, follower), follower->node);
    }
    buffer_printf(out, "master_repl_offset:%" PRIu64 "\r\n", position);
}

static void describe_follower(struct buffer *out, const struct server *server)
{
    const struct replication *replication = &server->replication;
    const struct upstream *upstream = &replication->upstream;
    struct address leader = replication_leader(server);
    uint64_t position = position_of(server)->number;
    uint64_t leaders = MAX(upstream->receiver.newest.committed, position);
    buffer_printf(out,
                  "role:slave\r\nmaster_host:%s\r\nmaster_port:%u\r\nmaster_link_status:%s\r\n"
                  "master_link_error:%s\r\nmaster_sync_in_progress:%d\r\nconnected_slaves:0\r\n",
                  leader.host, leader.port, upstream->stage == UPSTREAM_FLOWING ? "up" : "down",
                  upstream->problem.text, strcmp(link_word(upstream), "sync") == 0);
    buffer_printf(
        out,
        "slave_repl_offset:%" PRIu64 "\r\nmaster_repl_offset:%" PRIu64 "\r\nlag_batches:%" PRIu64
        "\r\nlag_ms:%" PRId64 "\r\n",
        position, leaders, leaders - position,
        replication->fresh_ms > SHM_NEVER_FRESH_MS ? server->now_ms - replication->fresh_ms : -1);
}

void roles_describe(struct buffer *out, const struct server *server)
{
    const struct replication *replication = &server->replication;
    (replication_leads(server) ? describe_leader : describe_follower)(out, server);
    const struct batch_header *position = position_of(server);
    buffer_printf(out,
                  "master_replid:%016" PRIx64 "\r\nepoch:%" PRIu64 "\r\nposition:%" PRIu64
                  "\r\nposition_checksum:%016" PRIx64 "\r\nnode:%" PRIu64
                  "\r\nrelay_port:%u\r\nrelay_pid:%d\r\nstale:%d\r\n",
                  engine_log_end(server->engine)->last.log_id, replication_epoch_seen(server),
                  position->number, position->header_checksum, replication->node.id,
                  replication->relay_process.port, replication->relay_process.pid,
                  !staleness_is_within(server, 0));
    if (server->options.replication.mailbox)
        membership_describe(out, server);
}
