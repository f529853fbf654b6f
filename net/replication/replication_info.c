#include "net/replication/replication_info.h"

#include "net/protocol/opcodes.h"
#include "net/replication/replication_state.h"
#include "net/server/metrics.h"
#include "net/server/session_call.h"

#include <inttypes.h>

_Static_assert(METRICS_FOLLOWERS_MAX == REPL_FOLLOWERS_MAX, "each follower has its metrics");

static bool is_stale(const struct replication *replication)
{
    return !staleness_is_within(&replication->staleness, replication_now_ms(replication), 0);
}

static const struct batch_header *position_of(const struct replication *replication)
{
    const struct engine *engine = replication->engine;
    return engine_leads(engine) ? &engine_log_synced(engine)->last : engine_applied(engine);
}

static const char *link_word(const struct upstream *upstream)
{
    if (upstream->stage == UPSTREAM_STREAMING)
        return "connected";
    if (upstream->stage == UPSTREAM_IDLE)
        return upstream->leader.port ? "connect" : "none";
    return upstream->stage == UPSTREAM_ACCEPTED || upstream->handshake.is_fetching ? "sync"
                                                                                   : "connecting";
}

static size_t count_followers(const struct replication *replication)
{
    size_t count = 0;
    for (size_t i = 0; i < REPL_FOLLOWERS_MAX; i++)
        count += replication->followers.each[i].node != 0;
    return count;
}

static void reply_number_as_text(struct reply *reply, uint64_t number)
{
    reply_word(reply, decimal_text((hotshelf_decimal){(int64_t)number, 0}).text);
}

static hotshelf_status role(struct call *call)
{
    const struct replication *replication = server_replication(call_server(call));
    struct reply *reply = call->reply;
    if (!replication_leads(replication)) {
        struct address leader = upstream_client_address(&replication->upstream);
        reply_list(reply, 5 + (size_t)replication_is_remote(replication));
        reply_word(reply, "slave");
        reply_word(reply, leader.port ? leader.host : "?");
        reply_integer(reply, leader.port);
        reply_word(reply, link_word(&replication->upstream));
        reply_integer(reply, (int64_t)position_of(replication)->number);
        if (replication_is_remote(replication))
            reply_word(reply, "remote");
        return HOTSHELF_OK;
    }
    reply_list(reply, 3);
    reply_word(reply, "master");
    reply_integer(reply, (int64_t)engine_log_end(replication->engine)->last.number);
    reply_list(reply, count_followers(replication) + replication->remotes.count);
    for (size_t i = 0; i < REPL_FOLLOWERS_MAX; i++) {
        const struct follower *follower = &replication->followers.each[i];
        if (!follower->node)
            continue;
        reply_list(reply, 3);
        reply_word(reply, follower->address.host);
        reply_number_as_text(reply, follower->address.port);
        reply_number_as_text(reply, follower->synced);
    }
    for (size_t i = 0; i < replication->remotes.count; i++) {
        const struct remote *remote = &replication->remotes.each[i];
        reply_list(reply, 4);
        reply_word(reply, remote->address.host);
        reply_number_as_text(reply, remote->address.port);
        reply_number_as_text(reply, remote->synced);
        reply_word(reply, "remote");
    }
    return HOTSHELF_OK;
}

const struct command replication_role = {
    .name = "ROLE",
    .opcode = OPCODE_ROLE,
    .flags = CONNECTION_FLAGS,
    .route = ROUTE_LOCAL,
    .run = role,
    .help = "Replies whether this node leads, its position, and its followers or its leader.",
    .example = "ROLE",
};

static void describe_leader(struct buffer *out, const struct replication *replication)
{
    const struct followers *followers = &replication->followers;
    uint64_t position = position_of(replication)->number;
    buffer_printf(out, "role:master\r\nconnected_slaves:%zu\r\n", count_followers(replication));
    int64_t now_ms = replication_now_ms(replication);
    size_t shown = 0;
    for (size_t i = 0; i < REPL_FOLLOWERS_MAX; i++) {
        const struct follower *follower = &followers->each[i];
        if (!follower->node)
            continue;
        int64_t silent_ms = now_ms - follower->heard_ms;
        buffer_printf(out,
                      "slave%zu:ip=%s,port=%u,state=%s,offset=%" PRIu64 ",lag=%" PRId64
                      ",behind=%" PRIu64 ",counts=%d,node=%" PRIu64 "\r\n",
                      shown++, follower->address.host, follower->address.port,
                      follower->synced == 0                   ? "send_bulk"
                      : follower_is_healthy(follower, now_ms) ? "online"
                                                              : "stalled",
                      follower->synced, MAX(silent_ms, 0) / SECOND_MS,
                      position - MIN(follower->synced, position),
                      follower_ack_counts(followers, follower), follower->node);
    }
    buffer_printf(out, "master_repl_offset:%" PRIu64 "\r\n", position);
}

static void describe_follower(struct buffer *out, const struct replication *replication)
{
    const struct upstream *upstream = &replication->upstream;
    struct address leader = upstream_client_address(&replication->upstream);
    uint64_t position = position_of(replication)->number;
    int64_t fresh_ms = replication->staleness.fresh_ms;
    uint64_t leaders = MAX(upstream->receiver.newest.committed, position);
    buffer_printf(out,
                  "role:slave\r\nmaster_host:%s\r\nmaster_port:%u\r\nmaster_link_status:%s\r\n"
                  "master_link_error:%s\r\nmaster_sync_in_progress:%d\r\nconnected_slaves:0\r\n",
                  leader.host, leader.port, upstream->stage == UPSTREAM_STREAMING ? "up" : "down",
                  upstream->problem.text, strcmp(link_word(upstream), "sync") == 0);
    buffer_printf(out,
                  "slave_repl_offset:%" PRIu64 "\r\nmaster_repl_offset:%" PRIu64
                  "\r\nlag_batches:%" PRIu64 "\r\nlag_ms:%" PRId64 "\r\n",
                  position, leaders, leaders - position,
                  fresh_ms > SHM_NEVER_FRESH_MS ? replication_now_ms(replication) - fresh_ms : -1);
}

/* Remote followers are no `slave` lines, from which clients choose where to read. */
static void describe_regions(struct buffer *out, const struct replication *replication)
{
    const struct remotes *remotes = &replication->remotes;
    const struct upstream *upstream = &replication->upstream;
    uint64_t position = position_of(replication)->number;
    buffer_printf(out, "remote:%d\r\npausing_coupons:%d\r\nconnected_remotes:%zu\r\n",
                  replication_is_remote(replication),
                  engine_is_pausing_coupons(replication->engine), remotes->count);
    for (size_t i = 0; i < remotes->count; i++) {
        const struct remote *remote = &remotes->each[i];
        buffer_printf(out,
                      "remote%zu:ip=%s,port=%u,state=%s,offset=%" PRIu64 ",behind=%" PRIu64
                      ",node=%" PRIu64 "\r\n",
                      i, remote->address.host, remote->address.port,
                      remote_state(remote, replication_now_ms(replication)), remote->synced,
                      position - MIN(remote->synced, position), remote->node);
    }
    if (replication_is_remote(replication))
        buffer_printf(out, "remote_depth:%" PRIu32 "\r\n", upstream_depth(upstream));
    for (size_t i = 0; upstream->has_choice && i < replication->options.source_count; i++)
        buffer_printf(out, "source%zu:address=%s,error=%s\r\n", i,
                      address_text(&replication->options.sources[i]).text,
                      upstream->sources[i].problem.text);
}

void replication_describe(const struct replication *replication, struct buffer *out)
{
    (replication_leads(replication) ? describe_leader : describe_follower)(out, replication);
    const struct batch_header *position = position_of(replication);
    buffer_printf(out,
                  "master_replid:%016" PRIx64 "\r\nepoch:%" PRIu64 "\r\nposition:%" PRIu64
                  "\r\nposition_checksum:%016" PRIx64 "\r\nnode:%" PRIu64
                  "\r\nrelay_port:%u\r\nrelay_pid:%d\r\nstale:%d\r\n",
                  engine_log_end(replication->engine)->last.log_id,
                  replication_epoch_seen(replication), position->number, position->header_checksum,
                  replication->node_file.stored.id, replication->relay.port, replication->relay.pid,
                  is_stale(replication));
    describe_regions(out, replication);
    if (replication_uses_etcd(replication))
        replication->failover.ops->describe(replication->failover.self, out);
}

static void measure_followers(const struct replication *replication, struct metrics *metrics)
{
    uint64_t synced = engine_log_synced(replication->engine)->last.number;
    metrics->follower_count = 0;
    for (size_t i = 0; i < REPL_FOLLOWERS_MAX; i++) {
        const struct follower *follower = &replication->followers.each[i];
        if (metrics->leads && follower->node)
            metrics->followers[metrics->follower_count++] = (struct follower_metrics){
                .address = follower->address,
                .is_healthy = follower_is_healthy(follower, replication_now_ms(replication)),
                .node = follower->node,
                .lag_batches = synced - MIN(follower->synced, synced),
            };
    }
}

void replication_measure(const struct replication *replication, struct metrics *metrics)
{
    const struct engine *engine = replication->engine;
    int64_t fresh_ms = replication->staleness.fresh_ms;
    metrics->leads = replication_leads(replication);
    metrics->takes_writes =
        metrics->leads && engine_takes_writes(engine) && !engine_is_in_doubt(engine);
    metrics->epoch = (int64_t)replication_epoch_seen(replication);
    metrics->position = (int64_t)engine_shown(engine);
    metrics->link_up = metrics->leads ? UNSET : replication->upstream.stage == UPSTREAM_STREAMING;
    metrics->lag_ms = !metrics->leads && fresh_ms > SHM_NEVER_FRESH_MS
                          ? MAX(replication_now_ms(replication) - fresh_ms, 0)
                          : UNSET;
    metrics->stale = is_stale(replication);
    measure_followers(replication, metrics);
    metrics->can_fail_over = metrics->etcd_alarm = UNSET;
    if (replication_uses_etcd(replication))
        replication->failover.ops->measure(replication->failover.self, metrics);
}
