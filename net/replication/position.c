#include "net/replication/position.h"

#include "net/server/server.h"

static bool change(_Atomic uint64_t *field, uint64_t value)
{
    /* Pairs with the acquire in the relay's look_at_log(). */
    bool changes = atomic_load_explicit(field, memory_order_relaxed) != value;
    if (changes)
        atomic_store_explicit(field, value, memory_order_release);
    return changes;
}

static int64_t ahead_since_ms(const struct engine *engine)
{
    return engine_is_in_doubt(engine) ? SHM_NEVER_FRESH_MS : engine_unsynced_since_ms(engine);
}

/* Returns whether the relay has anything new to do. */
static bool announce(const struct server *server, struct shm_position *position)
{
    const struct replication *replication = &server->replication;
    bool follows = replication->role == ROLE_FOLLOWER;
    change(&position->followed_log_id, follows ? engine_log_end(server->engine)->last.log_id : 0);
    change(&position->followed_epoch, follows ? replication_epoch_seen(server) : 0);
    if (replication->role != ROLE_LEADER ||
        engine_log_synced(server->engine)->last.number < replication->first_batch) {
        change(&position->successor, switchover_successor(server));
        return change(&position->epoch, 0);
    }
    if (position->epoch != engine_epoch(server->engine))
        change(&position->epoch, 0); /* or an old sender could be given the new epoch's batches */
    change(&position->successor, 0);
    change(&position->place, (uint64_t)engine_log_synced(server->engine)->file_number << 32 |
                                 engine_log_synced(server->engine)->offset / FILES_ALIGNMENT);
    bool is_new = change(&position->awaited, replication->followers.awaited);
    is_new |= change(&position->committed, replication_committed(server)) &&
              replication->followers.awaited != SHM_ANY_NODE;
    /* Pairs with the acquire in the relay's add_note(). */
    atomic_store_explicit(&position->ahead_since_ms, ahead_since_ms(server->engine),
                          memory_order_release);
    is_new |= change(&position->synced, engine_log_synced(server->engine)->last.number);
    return change(&position->epoch, engine_epoch(server->engine)) || is_new;
}

void position_post(struct server *server)
{
    struct replication *replication = &server->replication;
    struct shm_header *header = engine_segment(server->engine)->header;
    if (announce(server, &header->position) && replication->relay_process.port)
        relay_process_ring(&replication->relay_process);
    _Atomic int64_t *shared_ms = &header->clocks.fresh_until_ms;
    if (atomic_load_explicit(shared_ms, memory_order_relaxed) != replication->fresh_ms) {
        /* Pairs with the acquires in attachment_check_staleness() and the relay's add_note(). */
        atomic_store_explicit(shared_ms, replication->fresh_ms, memory_order_release);
        server_stay_valid(server);
    }
}
