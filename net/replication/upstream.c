#include "net/replication/upstream.h"

#include "engine/runtime/engine_stats.h"
#include "engine/wal/history.h"
#include "net/server/certificate.h"
#include "net/server/server.h"

#include <errno.h>
#include <glib.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#define RETRY_MS 50
#define REFUSED_RETRY_MS 1000
#define STEADY_STREAM_MS 1000
#define UNREADABLE_RETRY_MS 60000 /* each attempt fetches all that lies before the damage */

static void set_stage(struct upstream *upstream, enum upstream_stage next)
{
    INVARIANT(next == UPSTREAM_IDLE ? upstream->stage != UPSTREAM_IDLE
                                    : next == upstream->stage + 1);
    upstream->stage = next;
}

static struct engine *engine_of(const struct upstream *upstream)
{
    return server_engine(upstream->context.server);
}

static uint64_t epoch_seen(const struct upstream *upstream)
{
    return node_file_epoch_seen(upstream->context.node_file, engine_of(upstream));
}

static void close_socket(struct upstream *upstream)
{
    channel_close(&upstream->handshake.channel);
    set_stage(upstream, UPSTREAM_IDLE);
}

void upstream_disconnect(struct upstream *upstream)
{
    if (upstream->stage == UPSTREAM_HANDSHAKE) {
        upstream->handshake.is_cancelled = true;
    } else if (upstream->stage == UPSTREAM_ACCEPTED) {
        close_socket(upstream);
    } else if (upstream->stage == UPSTREAM_STREAMING) {
        wal_receiver_close(&upstream->receiver);
        set_stage(upstream, UPSTREAM_IDLE);
    }
}

void upstream_set_leader(struct upstream *upstream, const struct address *leader,
                         uint16_t client_port)
{
    upstream_disconnect(upstream);
    upstream->leader = leader ? *leader : (struct address){0};
    upstream->client_port = client_port;
    upstream->retry_ms = upstream->backoff_ms = 0;
    upstream->wants_checkpoint = upstream->has_choice = false;
    upstream->problem.text[0] = 0;
}

void upstream_close(struct upstream *upstream)
{
    upstream_disconnect(upstream);
    if (upstream->stage == UPSTREAM_HANDSHAKE) {
        handshake_join(&upstream->handshake);
        close_socket(upstream);
    }
    g_clear_pointer(&upstream->handshake.tls_context, SSL_CTX_free);
}

/* Null if it has no choice. */
static struct source *current_source(struct upstream *upstream)
{
    const struct replication_options *options = upstream->context.options;
    for (size_t i = 0; upstream->has_choice && i < options->source_count; i++)
        if (address_equal(&options->sources[i], &upstream->leader))
            return &upstream->sources[i];
    return NULL;
}

static void choose_source(struct upstream *upstream)
{
    const struct replication_options *options = upstream->context.options;
    size_t best = 0;
    for (size_t i = 1; i < options->source_count; i++)
        if (upstream->sources[i].retry_ms < upstream->sources[best].retry_ms)
            best = i;
    upstream->retry_ms = upstream->sources[best].retry_ms;
    if (address_equal(&options->sources[best], &upstream->leader))
        return;
    upstream->leader = options->sources[best];
    upstream->problem = upstream->sources[best].problem;
    upstream->client_port = 0;
    upstream->wants_checkpoint = false;
}

/* Delays the next attempt, and gives a notice unless the problem is the same as the last. */
__attribute__((format(printf, 3, 4))) static void
retry_later(struct upstream *upstream, int64_t delay_ms, const char *format, ...)
{
    struct failure problem;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem.text, sizeof problem.text, format, arguments);
    va_end(arguments);
    if (strcmp(problem.text, upstream->problem.text) != 0)
        server_notice(upstream->context.server, "cannot follow %s: %s",
                      address_text(&upstream->leader).text, problem.text);
    upstream->problem = problem;
    upstream->retry_ms = server_now_ms(upstream->context.server) + delay_ms;
    struct source *source = current_source(upstream);
    if (!source)
        return;
    *source = (struct source){upstream->retry_ms, problem};
    choose_source(upstream);
}

/*
 * How long to wait now that a stream has ended. A leader may accept this node and drop it at once,
 * over and over, so only the first of a row of short streams is replaced without a delay.
 */
static int64_t back_off_ms(struct upstream *upstream)
{
    int64_t lasted_ms = server_now_ms(upstream->context.server) - upstream->stream_began_ms;
    int64_t delay_ms = lasted_ms < STEADY_STREAM_MS ? upstream->backoff_ms : 0;
    upstream->backoff_ms = MIN(MAX(2 * delay_ms, RETRY_MS), REFUSED_RETRY_MS);
    return delay_ms;
}

/*
 * Whether the hello can name the log's last batch. A deposed leader never settles, as it will not
 * write the facts that it still has; except under --ack memory, where it writes them all.
 */
static bool log_end_is_final(const struct engine *engine)
{
    if (engine_leads(engine) && engine_ack(engine) != HOTSHELF_ACK_MEMORY)
        return !engine_is_syncing(engine);
    return engine_is_settled(engine);
}

static void start_handshake(struct upstream *upstream)
{
    const struct upstream_context *context = &upstream->context;
    const struct engine *engine = engine_of(upstream);
    struct handshake *handshake = &upstream->handshake;
    handshake->options = server_options(context->server);
    handshake->leader = upstream->leader;
    handshake->files = &server_directory(context->server)->files;
    handshake->wake_fd = context->wake_fd;
    handshake->keeps_data = context->node_file->stored.keeps_data && !engine_is_blank(engine);
    struct repl_hello *hello = &handshake->hello;
    *hello = (struct repl_hello){.node = context->node_file->stored.id,
                                 .epoch = epoch_seen(upstream),
                                 .last = engine_log_end(engine)->last,
                                 .port = server_port(context->server),
                                 .relay_port = context->relay_port,
                                 .is_blank = engine_is_blank(engine),
                                 .wants_checkpoint = upstream->wants_checkpoint};
    handshake_introduce(hello, context->options,
                        context->node_file->stored.region == REGION_REMOTE);
    g_clear_pointer(&handshake->tls_context, SSL_CTX_free);
    if (certificate_for_leader(server_certificate(context->server), &handshake->tls_context,
                               &handshake->failure)) {
        retry_later(upstream, REFUSED_RETRY_MS, "%s", handshake->failure.text);
        return;
    }
    int error = handshake_start(handshake);
    if (error)
        retry_later(upstream, REFUSED_RETRY_MS, "cannot start a thread: %s", strerror(-error));
    else
        set_stage(upstream, UPSTREAM_HANDSHAKE);
}

/*
 * Stores whether the data here must be kept. That has to be durable: once the leader's log has
 * moved on, a node with writes that the leader lacks would look like one that is merely behind.
 */
static int set_keeps_data(struct upstream *upstream, bool keeps_data, struct failure *failure)
{
    struct node_file *file = upstream->context.node_file;
    return node_file_store_epoch(file, file->stored.epoch, keeps_data, failure);
}

/* Within one term a leader never lacks what a follower has, unless its own data was lost. */
static int resolve_divergence(struct upstream *upstream, const struct repl_welcome *welcome,
                              struct failure *failure)
{
    const struct log_place *end = engine_log_end(engine_of(upstream));
    if (batch_term(welcome->epoch) <= batch_term(end->last.epoch)) {
        retry_later(upstream, REFUSED_RETRY_MS,
                    "it lacks batch %" PRIu64
                    " and has not been promoted since, so this data is kept",
                    end->last.number);
        return set_keeps_data(upstream, true, failure);
    }
    uint64_t doubtful = engine_doubtful(engine_of(upstream));
    int remedy = history_judge(upstream->handshake.files, end, doubtful, &welcome->batch,
                               &(struct log_place){0});
    if (remedy < 0) {
        retry_later(upstream, REFUSED_RETRY_MS, "cannot read the log here: %s", strerror(-remedy));
        return 0;
    }
    if (remedy == HISTORY_KEEP) {
        retry_later(upstream, REFUSED_RETRY_MS,
                    "it lacks writes that may have been acknowledged under --ack replica, so this "
                    "data is kept");
        return set_keeps_data(upstream, true, failure);
    }
    server_notice(
        upstream->context.server, "dropping batches %" PRIu64 " to %" PRIu64 ", which %s never had",
        welcome->batch.number + 1, end->last.number, address_text(&upstream->leader).text);
    if (remedy == HISTORY_CUT)
        reload_begin(upstream->context.reload, engine_of(upstream),
                     &(struct reload){RELOAD_TRUNCATE, welcome->batch, .doubtful = doubtful});
    upstream->wants_checkpoint = remedy == HISTORY_REPLACE;
    return set_keeps_data(upstream, false, failure);
}

/* The relay has checked this too, but it is this node's data that is at stake. */
static bool is_rightful(const struct upstream *upstream, const struct repl_welcome *welcome)
{
    if (welcome->log_id != engine_log_end(engine_of(upstream))->last.log_id)
        return welcome->verdict == REPL_CHECKPOINT && engine_is_blank(engine_of(upstream));
    return welcome->epoch >= epoch_seen(upstream);
}

static int accept_leader(struct upstream *upstream, struct failure *failure)
{
    const struct repl_welcome *welcome = &upstream->handshake.welcome;
    set_stage(upstream, UPSTREAM_ACCEPTED);
    upstream->wants_checkpoint = false;
    if (welcome->verdict == REPL_CHECKPOINT) {
        server_notice(upstream->context.server, "loading %" PRIu64 " bytes of checkpoint from %s",
                      welcome->size, address_text(&upstream->leader).text);
        reload_begin(upstream->context.reload, engine_of(upstream),
                     &(struct reload){RELOAD_FETCHED, welcome->batch, welcome->size});
    } else if (!engine_is_settled(engine_of(upstream))) {
        reload_begin(upstream->context.reload, engine_of(upstream),
                     &(struct reload){RELOAD_UNCHANGED});
    }
    return node_file_store_epoch(upstream->context.node_file, welcome->epoch, false, failure);
}

/*
 * Whether this node led when it last ran, and the one that its --follow names is a follower that
 * has seen no later leader. That happens if both restart with their old flags after a FAILOVER.
 */
static bool still_leads(const struct upstream *upstream, const struct repl_welcome *welcome)
{
    return upstream->context.node_file->stored.role != STORED_FOLLOWER &&
           upstream->context.options->has_relay && welcome->verdict == REPL_TRY_LATER &&
           welcome->epoch > 0 && welcome->epoch <= epoch_seen(upstream) &&
           welcome->log_id == engine_log_end(engine_of(upstream))->last.log_id;
}

static int act_on_welcome(struct upstream *upstream, struct failure *failure)
{
    const struct repl_welcome *welcome = &upstream->handshake.welcome;
    int error = node_file_store_following(upstream->context.node_file, &upstream->leader, failure);
    if (error)
        return error;
    return welcome->verdict == REPL_DIVERGED ? resolve_divergence(upstream, welcome, failure)
                                             : accept_leader(upstream, failure);
}

static int finish_handshake(struct upstream *upstream, bool *should_lead, struct failure *failure)
{
    struct handshake *handshake = &upstream->handshake;
    const struct repl_welcome *welcome = &handshake->welcome;
    handshake_join(handshake);
    bool is_wanted = !handshake->is_cancelled;
    int error = 0;
    if (is_wanted && !handshake->error)
        upstream->client_port = welcome->port;
    if (!is_wanted) {
        /* the answer is dropped */
    } else if (handshake->error == HANDSHAKE_UNREADABLE) {
        retry_later(upstream, UNREADABLE_RETRY_MS, "%s", handshake->failure.text);
    } else if (handshake->error) {
        bool is_costly = welcome->verdict == REPL_CHECKPOINT || handshake->error == TLS_FAILED;
        retry_later(upstream, is_costly ? REFUSED_RETRY_MS : RETRY_MS, "%s",
                    handshake->failure.text);
    } else if (still_leads(upstream, welcome)) {
        *should_lead = true;
    } else if (welcome->verdict >= REPL_TRY_LATER) {
        retry_later(upstream, welcome->verdict == REPL_TRY_LATER ? RETRY_MS : REFUSED_RETRY_MS,
                    "%s", welcome->text);
    } else if (!is_rightful(upstream, welcome)) {
        retry_later(upstream, REFUSED_RETRY_MS, "it is not this data's leader");
    } else {
        error = act_on_welcome(upstream, failure);
    }
    if (upstream->stage == UPSTREAM_ACCEPTED)
        return error;
    close_socket(upstream);
    if (handshake->is_fetching)
        history_discard_fetched(handshake->files, &(uint64_t){0});
    return error;
}

static void start_streaming(struct upstream *upstream)
{
    struct engine *engine = engine_of(upstream);
    const struct batch_header *last = &engine_log_end(engine)->last;
    upstream->stream_began_ms = server_now_ms(upstream->context.server);
    if (!batch_same(last, &upstream->handshake.welcome.batch) || !engine_is_settled(engine) ||
        !wal_receiver_open(&upstream->receiver, server_loop(upstream->context.server),
                           &upstream->handshake.channel)) {
        close_socket(upstream);
        upstream->retry_ms = upstream->stream_began_ms + back_off_ms(upstream);
        return;
    }
    engine_follow(engine);
    set_stage(upstream, UPSTREAM_STREAMING);
    upstream->problem.text[0] = 0;
    if (current_source(upstream))
        current_source(upstream)->problem = upstream->problem;
    server_notice(
        upstream->context.server, "following %s in epoch %" PRIu64 ", after batch %" PRIu64,
        address_text(&upstream->leader).text, upstream->handshake.welcome.epoch, last->number);
}

int upstream_advance(struct upstream *upstream, bool *should_lead, struct failure *failure)
{
    if (upstream->stage == UPSTREAM_HANDSHAKE && upstream->handshake.is_done) {
        int error = finish_handshake(upstream, should_lead, failure);
        if (error || *should_lead || upstream->context.reload->kind != RELOAD_NONE)
            return error;
    }
    if (upstream->stage == UPSTREAM_ACCEPTED)
        start_streaming(upstream);
    if (upstream->stage == UPSTREAM_STREAMING) {
        int error = wal_receiver_advance(&upstream->receiver, engine_of(upstream),
                                         upstream->context.staleness,
                                         server_now_ms(upstream->context.server));
        if (error) {
            upstream_disconnect(upstream);
            retry_later(upstream, error == -EBADMSG ? REFUSED_RETRY_MS : back_off_ms(upstream),
                        "%s", error == -EBADMSG ? "it has sent a damaged batch" : strerror(-error));
        }
    }
    if (upstream->stage == UPSTREAM_IDLE && upstream->leader.port &&
        server_now_ms(upstream->context.server) >= upstream->retry_ms &&
        log_end_is_final(engine_of(upstream)))
        start_handshake(upstream);
    return 0;
}

uint32_t upstream_depth(const struct upstream *upstream)
{
    return upstream->stage == UPSTREAM_STREAMING ? upstream->handshake.welcome.depth + 1U : 0;
}

struct address upstream_client_address(const struct upstream *upstream)
{
    struct address address = upstream->leader;
    address.port = upstream->client_port;
    return address;
}
