#include "net/server/shard/shard_health.h"

#include "engine/domains/shard/shard_commands.h"
#include "engine/runtime/engine_shard.h"
#include "net/server/server.h"

#include <inttypes.h>

/* It keeps to one version until that has come, so that a stream of changes does not pass for lag.
 */
static int64_t time_catalog(struct server *server, const struct shard_map *map)
{
    struct server_shard *own = &server->shard;
    int64_t version = own->posted.state.catalog_version;
    int64_t announced = map ? map->catalog_version : 0;
    if (version >= MIN(own->awaited_catalog, announced)) {
        own->awaited_catalog = announced;
        own->awaited_since_ms = server->now_ms;
    }
    return server->now_ms - own->awaited_since_ms;
}

static void time_move(struct server *server, struct shard_metrics *shard)
{
    struct server_shard *own = &server->shard;
    const struct move *move = &own->posted.state.move;
    struct move_progress progress = engine_move_progress(server->engine);
    const struct move *before = &own->move_progress.move;
    if (before->stage == MOVE_NONE || before->id != move->id || before->peer != move->peer)
        own->move_began_ms = server->now_ms;
    if (memcmp(&progress, &own->move_progress, sizeof progress) != 0)
        own->move_advanced_ms = server->now_ms;
    own->move_progress = progress;
    shard->move_stage = (uint8_t)move->stage;
    shard->move_age_ms = move->stage ? server->now_ms - own->move_began_ms : 0;
    shard->move_idle_ms = move->stage ? server->now_ms - own->move_advanced_ms : 0;
}

static void measure_cluster(const struct shard_map *map, struct metrics *metrics)
{
    struct shard_metrics *shard = &metrics->shard;
    shard->leaderless_slots = HASH_SLOTS;
    for (const struct map_shard *at = map->shards; at < map->shards + SHARDS_MAX; at++)
        shard->leaderless_slots -= at->is_led ? at->slots : 0;
    struct follower_metrics *unused = metrics->followers + metrics->follower_count;
    shard->seed_count =
        (uint8_t)MIN(map->nodes->len, METRICS_FOLLOWERS_MAX - metrics->follower_count);
    for (guint i = 0; i < shard->seed_count; i++)
        unused[i] =
            (struct follower_metrics){g_array_index(map->nodes, struct map_node, i).address};
}

void shard_health_measure(struct server *server, struct metrics *metrics)
{
    const struct server_shard *own = &server->shard;
    struct shard_mailbox *mailbox = server->options.shard;
    struct shard_metrics *shard = &metrics->shard;
    *shard = (struct shard_metrics){.is_shard = mailbox || own->is_active};
    if (!mailbox)
        return;
    const struct shard_state *state = &own->posted.state;
    const struct shard_map *map = server_shard_map(server);
    g_strlcpy(shard->name, mailbox->name, sizeof shard->name);
    shard->has_catalog = own->posted.has_joined && state->number == state->catalog_number;
    shard->reaches_catalog = own->posted.has_joined &&
                             !shard_mailbox_has_trouble(mailbox, 1 + CHANNEL_NEWS) &&
                             !shard_mailbox_has_trouble(mailbox, 1 + CHANNEL_REPORT);
    shard->slots = slot_set_count(&own->posted.slots, ALL_SLOTS);
    shard->catalog_version = state->catalog_version;
    shard->catalog_lag_ms = time_catalog(server, map);
    shard->map_age_ms = MAX(server->now_ms - (map ? map->read_ms : metrics->started_ms), 0);
    shard->stock_waits = (int64_t)own->stock_waits;
    shard->stock_refusals = (int64_t)own->stock_refusals;
    time_move(server, shard);
    if (map)
        measure_cluster(map, metrics);
}

static void describe_move(const struct server *server, struct buffer *out)
{
    const struct shard_map *map = server_shard_map(server);
    struct move_progress progress = engine_move_progress(server->engine);
    const struct move *move = &progress.move;
    buffer_printf(out, "shard_move:");
    if (move->stage != MOVE_NONE)
        buffer_printf(out,
                      "stage=%s,peer=%s,first=%" PRId64 ",last=%" PRId64 ",records=%" PRId64
                      ",idle_ms=%" PRId64,
                      move_stage_word(move->stage), map ? map->shards[move->peer].name : "",
                      move->first, move->last, progress.records,
                      server->metrics.shard.move_idle_ms);
    buffer_printf(out, "\r\n");
}

void shard_health_describe(const struct server *server, struct buffer *out)
{
    const struct server_shard *own = &server->shard;
    buffer_printf(out, "cluster_enabled:%d\r\n", server->options.shard != NULL);
    if (!server->options.shard)
        return;
    buffer_printf(out,
                  "shard_name:%s\r\nshard_slots:%" PRIu32 "\r\nshard_catalog_version:%" PRId64
                  "\r\nshard_catalog_lag_ms:%" PRId64 "\r\nshard_stock_waits:%" PRIu64
                  "\r\nshard_stock_refusals:%" PRIu64 "\r\nshard_withheld:%s\r\nshard_error:%s\r\n",
                  server->options.shard->name, slot_set_count(&own->posted.slots, ALL_SLOTS),
                  own->posted.state.catalog_version, server->metrics.shard.catalog_lag_ms,
                  own->stock_waits, own->stock_refusals, own->why_withheld.text, own->trouble.text);
    describe_move(server, out);
}
