#include "perf/shards/bench_cluster.h"

#include "net/io/time.h"

#define FORMING_MAX_MS 60000
#define POLL_US 2000

static const char *const names[CLUSTER_SHARDS_MAX] = {"a", "b", "c", "d", "e", "f", "g", "h"};

static void await_catalog(struct target *target)
{
    for (int64_t end_ms = time_steady_ms() + FORMING_MAX_MS;
         target_info(target, "shard_catalog_version") == 0; g_usleep(POLL_US))
        if (time_steady_ms() > end_ms)
            bench_fail("a shard did not join; see %s/output", target->dir);
}

void cluster_start(struct bench_cluster *cluster, const struct settings *settings, size_t count)
{
    *cluster = (struct bench_cluster){.count = count};
    cluster->url = target_start_etcd(&cluster->etcd, settings);
    for (size_t i = 0; i < count; i++) {
        const char *const flags[] = {"--etcd", cluster->url, "--cluster", "bench", "--shard",
                                     names[i], "--ack",      "disk",      NULL};
        memcpy(cluster->flags[i], flags, sizeof flags);
        side_start(&cluster->shards[i], settings, NULL, cluster->flags[i]);
        if (i == 0)
            await_catalog(&cluster->shards[0].target);
    }
    for (size_t i = 1; i < count; i++)
        await_catalog(&cluster->shards[i].target);
}

void cluster_stop(struct bench_cluster *cluster)
{
    for (size_t i = 0; i < cluster->count; i++)
        target_stop(&cluster->shards[i].target);
    target_stop(&cluster->etcd);
    g_free(cluster->url);
}

struct move_figures cluster_move(struct bench_cluster *cluster, struct slot_range slots,
                                 size_t source, size_t target)
{
    struct target *from = &cluster->shards[source].target;
    struct move_figures figures = {0};
    int64_t start_ns = time_steady_ns();
    target_call(from, "SHARD.MOVE %u %u %s", slots.first, slots.last, names[target]);
    for (;; g_usleep(POLL_US)) {
        const hotshelf_value *info = target_call(from, "SHARD.INFO");
        const hotshelf_value *move = hotshelf_field(info, "move");
        bool is_over = move->type == HOTSHELF_NULL;
        if (figures.seconds == 0 &&
            (is_over || value_is(hotshelf_field(move, "stage"), "deleting")))
            figures.seconds = (double)(time_steady_ns() - start_ns) / 1e9;
        if (!is_over)
            continue;
        const hotshelf_value *last = hotshelf_field(info, "last_move");
        VERIFY(value_whole(hotshelf_field(last, "moved")) == 1);
        figures.pause_ms = value_whole(hotshelf_field(last, "pause_ms"));
        return figures;
    }
}

struct slot_range cluster_share(const struct bench_cluster *cluster, size_t shard)
{
    return (struct slot_range){(uint16_t)(HASH_SLOTS * shard / cluster->count),
                               (uint16_t)(HASH_SLOTS * (shard + 1) / cluster->count - 1)};
}

void cluster_balance(struct bench_cluster *cluster)
{
    for (size_t shard = 1; shard < cluster->count; shard++)
        cluster_move(cluster, cluster_share(cluster, shard), 0, shard);
}

void cluster_spread_over_cores(const struct bench_cluster *cluster)
{
    size_t cores = MAX(target_cores() - 1, 1);
    size_t each = MAX(cores / cluster->count, 1);
    for (size_t shard = 0; shard < cluster->count; shard++) {
        g_autofree char *path = g_strdup_printf("/proc/%d/task", cluster->shards[shard].target.pid);
        g_autoptr(GDir) threads = g_dir_open(path, 0, NULL);
        VERIFY(threads != NULL);
        for (const char *name; (name = g_dir_read_name(threads));)
            target_pin((pid_t)g_ascii_strtoll(name, NULL, 10), shard * each % cores, each);
    }
}

hotshelf_value cluster_next_user(struct slot_range slots, uint32_t *number, char text[NAME_SIZE])
{
    for (;;) {
        hotshelf_value name = bench_name(text, "user:", (*number)++);
        if (slot_range_has(slots, hash_slot_of((struct bytes){name.bytes.data, name.bytes.size})))
            return name;
    }
}
