#include "net/replication/upstream.h"

#include "engine/runtime/replica.h"
#include "engine/wal/checkpoint_file.h"
#include "engine/wal/history.h"
#include "net/server/server.h"

#include <errno.h>
#include <glib.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#define RETRY_MS 50
#define REFUSED_RETRY_MS 1000

static struct upstream *upstream_of(struct server *server)
{
    return &server->replication.upstream;
}

static void hang_up(struct upstream *upstream)
{
    if (upstream->handshake.fd >= 0)
        close(upstream->handshake.fd);
    upstream->stage = UPSTREAM_RESTING;
}

void upstream_drop(struct server *server)
{
    struct upstream *upstream = upstream_of(server);
    if (upstream->stage == UPSTREAM_SHAKING) {
        upstream->handshake.is_cancelled = true;
    } else if (upstream->stage == UPSTREAM_ACCEPTED) {
        hang_up(upstream);
    } else if (upstream->stage == UPSTREAM_FLOWING) {
        wal_receiver_close(&upstream->receiver);
        upstream->stage = UPSTREAM_RESTING;
    }
}

void upstream_point(struct server *server, const struct address *leader)
{
    struct upstream *upstream = upstream_of(server);
    upstream_drop(server);
    upstream->leader = leader ? *leader : (struct address){0};
    upstream->client_port = 0;
    upstream->rest_until_ms = 0;
    upstream->wants_checkpoint = false;
    upstream->problem.text[0] = 0;
}

void upstream_close(struct server *server)
{
    struct upstream *upstream = upstream_of(server);
    upstream_drop(server);
    if (upstream->stage == UPSTREAM_SHAKING) {
        handshake_join(&upstream->handshake);
        hang_up(upstream);
    }
}

/* Says so once, however often it goes wrong in the same way. */
__attribute__((format(printf, 3, 4))) static void complain(struct server *server, int64_t rest_ms,
                                                           const char *format, ...)
{
    struct upstream *upstream = upstream_of(server);
    struct failure problem;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem.text, sizeof problem.text, format, arguments);
    va_end(arguments);
    if (strcmp(problem.text, upstream->problem.text) != 0)
        server_notice(server, "cannot follow %s: %s", address_text(&upstream->leader).text,
                      problem.text);
    upstream->problem = problem;
    upstream->rest_until_ms = server->now_ms + rest_ms;
}

/* A deposed leader's may have facts that it will never write. Under `memory` it writes them all. */
static bool log_is_still(const struct engine *engine)
{
    if (engine_leads(engine) && engine_ack(engine) != HOTSHELF_ACK_MEMORY)
        return !engine_is_syncing(engine);
    return engine_is_settled(engine);
}

static void shake_hands(struct server *server)
{
    struct replication *replication = &server->replication;
    const struct replication_options *options = &server->options.replication;
    struct upstream *upstream = &replication->upstream;
    struct handshake *handshake = &upstream->handshake;
    handshake->leader = upstream->leader;
    handshake->files = &server->directory.files;
    handshake->wake_fd = replication->wake_fd;
    handshake->is_keeping = replication->node.is_keeping && !engine_is_blank(server->engine);
    struct wire_hello *hello = &handshake->hello;
    *hello = (struct wire_hello){WIRE_MAGIC,
                                 WIRE_VERSION,
                                 replication->node.id,
                                 replication_epoch_seen(server),
                                 engine_log_end(server->engine)->last,
                                 server->port,
                                 replication->relay_process.port,
                                 engine_is_blank(server->engine),
                                 upstream->wants_checkpoint};
    g_strlcpy(hello->host, options->host ? options->host : "", sizeof hello->host);
    g_strlcpy(hello->tenant, options->tenant ? options->tenant : "", sizeof hello->tenant);
    g_strlcpy(hello->token, options->token ? options->token : "", sizeof hello->token);
    int error = handshake_start(handshake);
    if (error)
        complain(server, REFUSED_RETRY_MS, "cannot start a thread: %s", strerror(-error));
    else
        upstream->stage = UPSTREAM_SHAKING;
}

/* For good: once the leader's log has moved on, nothing would show the two apart from mere lag. */
static int keep_data(struct server *server, struct failure *failure)
{
    return replication_remember(server, server->replication.node.epoch, true, failure);
}

/* Within one term a leader never lacks what a follower has, unless its own data was lost. */
static int meet_fork(struct server *server, const struct wire_welcome *welcome,
                     struct failure *failure)
{
    const struct log_place *end = engine_log_end(server->engine);
    if (batch_term(welcome->epoch) <= batch_term(end->last.epoch)) {
        complain(server, REFUSED_RETRY_MS,
                 "it lacks batch %" PRIu64 " and has not been promoted since, so this data is kept",
                 end->last.number);
        return keep_data(server, failure);
    }
    uint64_t doubtful = engine_doubtful(server->engine);
    int remedy = history_judge(&server->directory.files, end, doubtful, &welcome->batch,
                               &(struct log_place){0});
    if (remedy < 0) {
        complain(server, REFUSED_RETRY_MS, "cannot read the log here: %s", strerror(-remedy));
        return 0;
    }
    if (remedy == HISTORY_KEEP) {
        complain(server, REFUSED_RETRY_MS,
                 "it lacks writes that may have been acknowledged under --ack replica, so this "
                 "data is kept");
        return keep_data(server, failure);
    }
    server_notice(server, "dropping batches %" PRIu64 " to %" PRIu64 ", which %s never had",
                  welcome->batch.number + 1, end->last.number,
                  address_text(&upstream_of(server)->leader).text);
    if (remedy == HISTORY_CUT)
        reload_begin(server, &(struct reload){RELOAD_CUT, welcome->batch, .doubtful = doubtful});
    upstream_of(server)->wants_checkpoint = remedy == HISTORY_REPLACE;
    return replication_remember(server, server->replication.node.epoch, false, failure);
}

/* The relay has checked this too, but it is this node's data that is at stake. */
static bool is_rightful(const struct server *server, const struct wire_welcome *welcome)
{
    if (welcome->log_id != engine_log_end(server->engine)->last.log_id)
        return welcome->verdict == WIRE_CHECKPOINT && engine_is_blank(server->engine);
    return welcome->epoch >= replication_epoch_seen(server);
}

static int accept_leader(struct server *server, struct failure *failure)
{
    struct upstream *upstream = upstream_of(server);
    const struct wire_welcome *welcome = &upstream->handshake.welcome;
    upstream->stage = UPSTREAM_ACCEPTED;
    upstream->wants_checkpoint = false;
    if (welcome->verdict == WIRE_CHECKPOINT) {
        server_notice(server, "loading %" PRIu64 " bytes of checkpoint from %s", welcome->size,
                      address_text(&upstream->leader).text);
        reload_begin(server, &(struct reload){RELOAD_FETCHED, welcome->batch, welcome->size});
    } else if (!engine_is_settled(server->engine)) {
        reload_begin(server, &(struct reload){RELOAD_AS_IT_IS});
    }
    return replication_remember(server, welcome->epoch, false, failure);
}

/*
 * Whether this node led when it last ran, and the one that its --follow names is a follower that
 * has seen no later leader. So it is after a FAILOVER, when both start with their old flags.
 */
static bool still_leads(const struct server *server, const struct wire_welcome *welcome)
{
    return server->replication.node.role != NODE_FOLLOWER &&
           server->options.replication.has_relay && welcome->verdict == WIRE_NOT_NOW &&
           welcome->epoch > 0 && welcome->epoch <= replication_epoch_seen(server) &&
           welcome->log_id == engine_log_end(server->engine)->last.log_id;
}

static int meet_leader(struct server *server, struct failure *failure)
{
    struct upstream *upstream = upstream_of(server);
    const struct wire_welcome *welcome = &upstream->handshake.welcome;
    int error = replication_remember_leader(server, &upstream->leader, failure);
    if (error)
        return error;
    return welcome->verdict == WIRE_FORK ? meet_fork(server, welcome, failure)
                                         : accept_leader(server, failure);
}

static int take_answer(struct server *server, struct failure *failure)
{
    struct upstream *upstream = upstream_of(server);
    struct handshake *handshake = &upstream->handshake;
    const struct wire_welcome *welcome = &handshake->welcome;
    handshake_join(handshake);
    bool is_wanted = !handshake->is_cancelled;
    int error = 0;
    if (is_wanted && !handshake->error)
        upstream->client_port = welcome->port;
    if (!is_wanted) {
        /* nothing to say */
    } else if (handshake->error) {
        complain(server, welcome->verdict == WIRE_CHECKPOINT ? REFUSED_RETRY_MS : RETRY_MS, "%s",
                 handshake->failure.text);
    } else if (still_leads(server, welcome)) {
        error =
            replication_promote(server, replication_epoch_seen(server) + 1, SHM_ANY_NODE, failure);
    } else if (welcome->verdict >= WIRE_NOT_NOW) {
        complain(server, welcome->verdict == WIRE_NOT_NOW ? RETRY_MS : REFUSED_RETRY_MS, "%s",
                 welcome->text);
    } else if (!is_rightful(server, welcome)) {
        complain(server, REFUSED_RETRY_MS, "it is not this data's leader");
    } else {
        error = meet_leader(server, failure);
    }
    if (upstream->stage == UPSTREAM_ACCEPTED)
        return error;
    hang_up(upstream);
    if (handshake->is_fetching)
        handshake->files->remove(handshake->files, CHECKPOINT_FETCHED_NAME);
    return error;
}

static void begin_flow(struct server *server)
{
    struct upstream *upstream = upstream_of(server);
    struct engine *engine = server->engine;
    const struct batch_header *last = &engine_log_end(engine)->last;
    if (!batch_same(last, &upstream->handshake.welcome.batch) || !engine_is_settled(engine) ||
        !wal_receiver_open(&upstream->receiver, server, upstream->handshake.fd)) {
        hang_up(upstream);
        return;
    }
    engine_follow(engine);
    upstream->stage = UPSTREAM_FLOWING;
    upstream->problem.text[0] = 0;
    server_notice(server, "following %s in epoch %" PRIu64 ", after batch %" PRIu64,
                  address_text(&upstream->leader).text, upstream->handshake.welcome.epoch,
                  last->number);
}

int upstream_advance(struct server *server, struct failure *failure)
{
    struct upstream *upstream = upstream_of(server);
    if (upstream->stage == UPSTREAM_SHAKING && upstream->handshake.is_done) {
        int error = take_answer(server, failure);
        if (error || server->replication.reload.kind)
            return error;
    }
    if (upstream->stage == UPSTREAM_ACCEPTED)
        begin_flow(server);
    if (upstream->stage == UPSTREAM_FLOWING) {
        int error = wal_receiver_advance(&upstream->receiver, server);
        if (error) {
            upstream_drop(server);
            complain(server, error == -EBADMSG ? REFUSED_RETRY_MS : 0, "%s",
                     error == -EBADMSG ? "it has sent a damaged batch" : strerror(-error));
        }
    }
    if (upstream->stage == UPSTREAM_RESTING && upstream->leader.port &&
        server->now_ms >= upstream->rest_until_ms && log_is_still(server->engine))
        shake_hands(server);
    return 0;
}
