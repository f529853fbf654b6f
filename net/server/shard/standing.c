#include "net/server/shard/standing.h"

#include "engine/runtime/engine_shard.h"
#include "net/server/blocking.h"
#include "net/server/server.h"
#include "net/server/shard/shard_health.h"

#include <sys/eventfd.h>

static bool on_mail(void *context)
{
    struct server *server = context;
    eventfd_read(server->options.shard->server_fd, &(eventfd_t){0});
    server->shard.has_mail = true;
    return true;
}

void standing_watch(struct server *server)
{
    server->shard.measure = shard_health_measure;
    if (!server->options.shard)
        return;
    server->next_tick_ms = 0; /* a restart in place has posted metrics without that part */
    loop_watch(server->loop, server->options.shard->server_fd, on_mail, server);
}

static void read_mail(struct server *server)
{
    struct shard_mailbox *mailbox = server->options.shard;
    struct server_shard *own = &server->shard;
    own->has_mail = false;
    shard_map_unref(own->map);
    own->map = shard_mailbox_map(mailbox);
    struct failure trouble = shard_mailbox_trouble(mailbox);
    if (strcmp(trouble.text, own->trouble.text) != 0)
        server_notice(server, "shard %s: %s", mailbox->name,
                      trouble.text[0] ? trouble.text : "all is well again");
    own->trouble = trouble;
}

/* A certificate may be reloaded at any time. */
static void post_context(struct server *server)
{
    SSL_CTX *context;
    if (server->now_ms < server->shard.next_context_ms ||
        certificate_for_leader(&server->certificate, &context, &(struct failure){""}))
        return;
    server->shard.next_context_ms = server->now_ms + SECOND_MS;
    shard_mailbox_post_context(server->options.shard, context);
}

/* Returns whether it has changed. Slots never change without the rest of the state. */
static bool post_status(struct server *server, const struct shard_state *state, bool leads)
{
    struct shard_status *posted = &server->shard.posted;
    uint64_t log_id = engine_log_end(server->engine)->last.log_id;
    const struct replication_status *replication = &server->replication.status;
    bool is_remote = server->options.shard->is_remote;
    bool is_fresh = is_remote && !(replication->refused_flags & COMMAND_READ);
    bool is_announced = posted->is_fresh == is_fresh && posted->node == replication->node;
    if (posted->leads == leads && posted->log_id == log_id && posted->has_joined == !!state &&
        is_announced && (!state || memcmp(state, &posted->state, sizeof *state) == 0))
        return false;
    bool has_new_slots = state && state->map_version != posted->state.map_version;
    if (has_new_slots)
        blocking_wake_pops(server); /* their keys may have gone elsewhere */
    *posted = (struct shard_status){
        .leads = leads,
        .has_joined = state != NULL,
        .has_data = !state && leads && !engine_has_no_data(server->engine),
        .log_id = log_id,
        .node = replication->node,
        .port = server_port(server),
        .is_fresh = is_fresh,
    };
    if (state) {
        posted->state = *state;
        posted->slots = *engine_slots(server->engine);
    }
    shard_mailbox_post_status(server->options.shard, posted);
    if (is_remote && (has_new_slots || !is_announced))
        shard_mailbox_want_map(server->options.shard);
    return true;
}

/* A frozen slot's move may have been decided already. An outdated map is about to be repaired. */
static int check_slots(const struct shard_map *map, const struct shard_status *own,
                       struct failure *why)
{
    const struct shard_state *state = &own->state;
    if (map->shards[state->number].version < state->map_version)
        return 0;
    for (uint16_t slot = 0; slot < HASH_SLOTS; slot++) {
        uint8_t owner = map->owners[slot];
        if (owner != state->number && owner != NO_SHARD && slot_set_has(&own->slots, slot) &&
            !(state->move.stage == MOVE_FROZEN && slot_range_has(move_range(&state->move), slot)))
            return fail(why, -1, "this node's data is from before slot %u moved to shard %s", slot,
                        map->shards[owner].name);
    }
    return 0;
}

/* A remote follower's answers are as right as its copy is fresh, whatever its map says. */
static int judge_remote(struct server *server, struct failure *why)
{
    struct server_shard *own = &server->shard;
    if (own->posted.leads)
        return fail(why, -1, STANDING_PROMOTED);
    if (own->posted.state.catalog_version == 0)
        return fail(why, -1, "this shard has yet to copy the catalog");
    own->is_admitted = true;
    return 0;
}

/*
 * A shard that has been admitted goes on while etcd or the catalog's shard is down. One that has
 * been away must first ask etcd how far the catalog has come.
 */
static int judge(struct server *server, struct failure *why)
{
    struct server_shard *own = &server->shard;
    const struct shard_state *state = &own->posted.state;
    const struct shard_map *map = server_shard_map(server);
    if (!own->posted.has_joined)
        return fail(why, -1, "this shard has yet to join the cluster");
    if (server->options.shard->is_remote)
        return judge_remote(server, why);
    uint8_t number = map ? shard_map_find(map, bytes_of(server->options.shard->name)) : NO_SHARD;
    if (map && (map->cluster != state->cluster || (number != NO_SHARD && number != state->number)))
        return fail(why, -1, "this node's data is another %s",
                    map->cluster != state->cluster ? "cluster's" : "shard's");
    if (number != NO_SHARD && check_slots(map, &own->posted, why))
        return -1;
    if (own->is_admitted)
        return 0;
    if (number == NO_SHARD || map->read_ms < own->epoch_since_ms)
        return fail(why, -1, "this node has yet to find its shard in etcd");
    if (state->number != state->catalog_number &&
        (state->catalog_version == 0 || state->catalog_heard < map->catalog_version))
        return fail(why, -1, "this shard has yet to copy the catalog from shard %s",
                    map->shards[state->catalog_number].name);
    own->is_admitted = true;
    return 0;
}

/* Returns whether a stalled request may now get further. */
static bool update_standing(struct server *server, const struct shard_state *state, bool leads)
{
    struct server_shard *own = &server->shard;
    bool has_news = own->has_mail;
    if (has_news)
        read_mail(server);
    post_context(server);
    has_news |= post_status(server, state, leads);
    uint64_t epoch = engine_log_end(server->engine)->last.epoch;
    if (epoch != own->epoch) {
        own->epoch = epoch;
        own->epoch_since_ms = server->now_ms;
        own->is_admitted = false;
        shard_mailbox_want_map(server->options.shard);
    }
    if (!has_news && (own->is_admitted || standing_is_withheld(server)))
        return false;
    own->why_withheld.text[0] = 0;
    engine_segment(server->engine)->header->clocks.is_withheld = judge(server, &own->why_withheld);
    return true;
}

void standing_advance(struct server *server)
{
    struct server_shard *own = &server->shard;
    const struct shard_state *state = engine_shard(server->engine);
    own->is_active = state || server->options.shard;
    if (!own->is_active)
        return;
    const struct replication_hooks *replication = &server->replication;
    bool leads = replication->ops->leads(replication->self);
    bool redirects_reads = server->options.shard && !leads && !server->options.shard->is_remote;
    if (redirects_reads && !own->redirects_reads)
        server_revoke_permits(server);
    own->redirects_reads = redirects_reads;
    bool wakes = server->options.shard && update_standing(server, state, leads);
    /* A read sees only what is published, so it is woken a second time for that. */
    if (own->stall_wakes != engine_stall_wakes(server->engine)) {
        own->stall_wakes = engine_stall_wakes(server->engine);
        own->wake_batch = engine_pending(server->engine);
        wakes = true;
    }
    if (own->wake_batch > 0 && own->wake_batch <= engine_published(server->engine)) {
        own->wake_batch = 0;
        wakes = true;
    }
    if (wakes)
        blocking_wake_stalled(server);
}
