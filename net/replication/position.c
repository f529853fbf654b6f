#include "net/replication/position.h"

#include "net/replication/replication_state.h"

/* Returns whether the value is new. */
static bool change(_Atomic uint64_t *field, uint64_t value)
{
    /* Pairs with the acquire in the relay's read_position(). */
    bool changes = atomic_load_explicit(field, memory_order_relaxed) != value;
    if (changes)
        atomic_store_explicit(field, value, memory_order_release);
    return changes;
}

static int64_t ahead_since_ms(const struct engine *engine)
{
    return engine_is_in_doubt(engine) ? SHM_NEVER_FRESH_MS : engine_unsynced_since_ms(engine);
}

/* The node that the relay is to tell to take over, or zero. With etcd, it learns that there. */
static uint64_t successor_of(const struct replication *replication)
{
    const struct switchover *switchover = &replication->switchover;
    bool is_by_relay =
        switchover->stage == SWITCHOVER_HANDING_OVER && !replication_uses_etcd(replication);
    return is_by_relay ? switchover->successor : 0;
}

static void post_place(const struct engine *engine, struct shm_position *position)
{
    change(&position->place, (uint64_t)engine_log_synced(engine)->file_number << 32 |
                                 engine_log_synced(engine)->offset / FILES_ALIGNMENT);
}

/*
 * A remote follower feeds others only while it is fed itself, so that a cycle cannot last. Its log
 * must also have reached its leader's epoch, as only then does it show where another's forks.
 */
static uint64_t feeding_depth(const struct replication *replication)
{
    bool feeds =
        replication_is_remote(replication) &&
        engine_log_synced(replication->engine)->last.epoch == replication_epoch_seen(replication);
    return feeds ? upstream_depth(&replication->upstream) : 0;
}

/* All that it has is committed. Returns as update() does. */
static bool update_remote(const struct replication *replication, struct shm_position *position)
{
    const struct engine *engine = replication->engine;
    const struct batch_header *last = &engine_log_synced(engine)->last;
    change(&position->epoch, 0);
    if (position->followed_epoch != last->epoch)
        change(&position->depth, 0); /* or an old sender could be given the new epoch's batches */
    change(&position->followed_log_id, last->log_id);
    change(&position->followed_epoch, last->epoch);
    post_place(engine, position);
    change(&position->committed, last->number);
    atomic_store_explicit(&position->ahead_since_ms, UNSET, memory_order_relaxed);
    bool is_new = change(&position->synced, last->number);
    return change(&position->depth, feeding_depth(replication)) || is_new;
}

/* Returns whether the relay has anything new to do. */
static bool update(const struct replication *replication, struct shm_position *position)
{
    const struct engine *engine = replication->engine;
    if (feeding_depth(replication) > 0)
        return update_remote(replication, position);
    bool has_stopped_feeding = change(&position->depth, 0);
    /* What a remote follower has not seen is no sign that a leader may go on. */
    bool follows = replication->role == ROLE_FOLLOWER && !replication_is_remote(replication);
    change(&position->followed_log_id, follows ? engine_log_end(engine)->last.log_id : 0);
    change(&position->followed_epoch, follows ? replication_epoch_seen(replication) : 0);
    if (replication->role != ROLE_LEADER ||
        engine_log_synced(engine)->last.number < replication->first_batch) {
        change(&position->successor, successor_of(replication));
        return change(&position->epoch, 0) || has_stopped_feeding;
    }
    if (position->epoch != engine_epoch(engine))
        change(&position->epoch, 0); /* or an old sender could be given the new epoch's batches */
    change(&position->successor, 0);
    post_place(engine, position);
    bool is_new = change(&position->awaited, replication->followers.synchronous);
    is_new |=
        change(&position->committed, followers_committed_batch(engine)) &&
        (replication->followers.synchronous != SHM_ANY_NODE || replication->remotes.count > 0);
    /* Pairs with the acquire in the relay's add_keepalive(). */
    atomic_store_explicit(&position->ahead_since_ms, ahead_since_ms(engine), memory_order_release);
    is_new |= change(&position->synced, engine_log_synced(engine)->last.number);
    return change(&position->epoch, engine_epoch(engine)) || is_new;
}

void position_post(struct replication *replication)
{
    int64_t fresh_ms = replication->staleness.fresh_ms;
    struct shm_header *header = engine_segment(replication->engine)->header;
    if (update(replication, &header->position) && replication->relay.port)
        relay_process_wake(&replication->relay);
    _Atomic int64_t *shared_ms = &header->clocks.fresh_until_ms;
    if (atomic_load_explicit(shared_ms, memory_order_relaxed) != fresh_ms) {
        /* Pairs with the acquires in attachment_check_staleness() and add_keepalive(). */
        atomic_store_explicit(shared_ms, fresh_ms, memory_order_release);
        server_extend_validity(replication->server);
    }
}
