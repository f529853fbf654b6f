#include "net/replication/followers.h"

#include "engine/runtime/engine_stats.h"
#include "net/io/time.h"

#define SILENT_AFTER_MS 1000
#define STUCK_AFTER_MS 2000

void followers_begin(struct followers *followers, uint64_t synchronous)
{
    *followers = (struct followers){.synchronous = synchronous,
                                    .listing = synchronous ? LISTING_REQUESTED : LISTING_NONE};
}

void followers_forget(struct followers *followers)
{
    memset(followers->each, 0, sizeof followers->each);
}

static size_t slot_of(const struct followers *followers, uint64_t node)
{
    size_t slot = 0;
    while (slot < REPL_FOLLOWERS_MAX && followers->each[slot].node != node)
        slot++;
    return slot;
}

const struct follower *followers_find(const struct followers *followers, uint64_t node)
{
    size_t slot = slot_of(followers, node);
    return node && slot < REPL_FOLLOWERS_MAX ? &followers->each[slot] : NULL;
}

bool follower_ack_counts(const struct followers *followers, const struct follower *follower)
{
    return followers->synchronous == SHM_ANY_NODE || followers->synchronous == follower->node;
}

void followers_take_report(struct followers *followers, struct engine *engine, bool is_leader,
                           const struct relay_report *report)
{
    if (report->later_epoch) {
        followers->later_epoch = MAX(followers->later_epoch, report->later_epoch);
        return;
    }
    size_t slot = slot_of(followers, report->node);
    if (slot == REPL_FOLLOWERS_MAX)
        slot = slot_of(followers, 0);
    if (!is_leader || report->epoch != engine_epoch(engine) || slot == REPL_FOLLOWERS_MAX ||
        report->sender < followers->each[slot].sender)
        return;
    struct follower *follower = &followers->each[slot];
    int64_t now_ms = time_steady_ms();
    bool has_progressed = report->sender != follower->sender || report->synced > follower->synced;
    *follower = (struct follower){.node = report->node,
                                  .sender = report->sender,
                                  .address = report->address,
                                  .relay_port = report->relay_port,
                                  .is_disk_full = report->is_disk_full,
                                  .synced = report->synced,
                                  .heard_ms = now_ms,
                                  .progress_ms = has_progressed ? now_ms : follower->progress_ms};
    if (follower_ack_counts(followers, follower)) {
        engine_note_replicated(engine, follower->synced);
        followers->confirmed_ms = MAX(followers->confirmed_ms, report->acked_ms);
    }
    if (report->is_gone)
        *follower = (struct follower){0};
}

bool follower_is_healthy(const struct follower *follower, int64_t now_ms)
{
    return follower && follower->synced > 0 && now_ms - follower->heard_ms < SILENT_AFTER_MS &&
           now_ms - follower->progress_ms < STUCK_AFTER_MS;
}

bool followers_have_synced(const struct followers *followers, uint64_t batch, int64_t now_ms)
{
    for (size_t i = 0; i < REPL_FOLLOWERS_MAX; i++)
        if (follower_is_healthy(&followers->each[i], now_ms) && followers->each[i].synced < batch)
            return false;
    return true;
}

int64_t followers_count_synced(const struct followers *followers, uint64_t batch)
{
    int64_t count = 0;
    for (size_t i = 0; i < REPL_FOLLOWERS_MAX; i++)
        count += followers->each[i].synced >= MAX(batch, 1);
    return count;
}

uint64_t followers_committed_batch(const struct engine *engine)
{
    return engine_ack(engine) == HOTSHELF_ACK_REPLICA ? engine_replicated(engine)
                                                      : engine_log_synced(engine)->last.number;
}

bool follower_is_better(const struct follower *follower, const struct follower *other)
{
    if (!other || follower->is_disk_full != other->is_disk_full)
        return !other || other->is_disk_full;
    return follower->synced > other->synced;
}

/* Of the healthy ones; or null. */
static const struct follower *find_best(const struct followers *followers, int64_t now_ms)
{
    const struct follower *best = NULL;
    for (size_t i = 0; i < REPL_FOLLOWERS_MAX; i++) {
        const struct follower *follower = &followers->each[i];
        if (follower_is_healthy(follower, now_ms) && follower_is_better(follower, best))
            best = follower;
    }
    return best;
}

static void set_listing(struct followers *followers, enum listing next)
{
    INVARIANT(next == (followers->listing + 1) % (LISTING_WITHDRAWN + 1));
    followers->listing = next;
}

/*
 * Replaces a synchronous follower that is unhealthy, or has a full disk when another has not. It
 * waits for etcd after each change there.
 */
static void choose_synchronous(struct followers *followers, struct engine *engine,
                               const struct failover_hooks *failover, int64_t now_ms)
{
    if (failover->ops->is_listing(failover->self))
        return;
    if (followers->listing == LISTING_WITHDRAWN)
        set_listing(followers, LISTING_NONE);
    const struct follower *current = followers_find(followers, followers->synchronous);
    const struct follower *best = find_best(followers, now_ms);
    bool is_healthy =
        follower_is_healthy(current, now_ms) && (!current->is_disk_full || best->is_disk_full);
    if (is_healthy && followers->listing == LISTING_NONE &&
        current->synced >= followers->list_from_batch) {
        set_listing(followers, LISTING_REQUESTED);
        failover->ops->list_follower(failover->self, current->node);
    }
    if (is_healthy && followers->listing == LISTING_REQUESTED)
        return;
    if (!best || (is_healthy && best->synced == current->synced))
        return;
    if (followers->listing == LISTING_REQUESTED) {
        set_listing(followers, LISTING_WITHDRAWN);
        failover->ops->list_follower(failover->self, 0);
    } else {
        followers->synchronous = best->node;
        followers->list_from_batch = engine_log_end(engine)->last.number;
        engine_note_replicated(engine, best->synced);
    }
}

bool followers_advance(struct followers *followers, struct engine *engine,
                       const struct failover_hooks *failover, int64_t now_ms)
{
    if (followers->synchronous != SHM_ANY_NODE)
        choose_synchronous(followers, engine, failover, now_ms);
    bool can_commit = false;
    for (size_t i = 0; i < REPL_FOLLOWERS_MAX; i++) {
        struct follower *follower = &followers->each[i];
        if (!follower->node)
            continue;
        bool counts = follower_ack_counts(followers, follower);
        if (follower->synced >=
            (counts ? engine_log_synced(engine)->last.number : followers_committed_batch(engine)))
            follower->progress_ms = now_ms;
        can_commit |= counts && follower->synced == engine_replicated(engine) &&
                      follower_is_healthy(follower, now_ms);
    }
    return can_commit;
}
