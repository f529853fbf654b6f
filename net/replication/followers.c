#include "net/replication/followers.h"

#include "net/io/time.h"
#include "net/relay/relay.h"
#include "net/server/server.h"

#define SILENT_AFTER_MS 1000
#define STUCK_AFTER_MS 2000

void followers_begin(struct followers *followers, uint64_t awaited)
{
    *followers = (struct followers){.awaited = awaited, .may_be_listed = awaited != 0};
}

void followers_forget(struct followers *followers)
{
    memset(followers->each, 0, sizeof followers->each);
}

static size_t place_of(const struct followers *followers, uint64_t node)
{
    size_t place = 0;
    while (place < WIRE_FOLLOWERS_MAX && followers->each[place].node != node)
        place++;
    return place;
}

const struct follower *followers_find(const struct followers *followers, uint64_t node)
{
    size_t place = place_of(followers, node);
    return node && place < WIRE_FOLLOWERS_MAX ? &followers->each[place] : NULL;
}

bool follower_counts(const struct followers *followers, const struct follower *follower)
{
    return followers->awaited == SHM_ANY_NODE || followers->awaited == follower->node;
}

void followers_hear(struct server *server, const struct relay_report *report)
{
    struct followers *followers = &server->replication.followers;
    if (report->later_epoch) {
        followers->later_epoch = MAX(followers->later_epoch, report->later_epoch);
        return;
    }
    size_t place = place_of(followers, report->node);
    if (place == WIRE_FOLLOWERS_MAX)
        place = place_of(followers, 0);
    if (server->replication.role != ROLE_LEADER || report->epoch != engine_epoch(server->engine) ||
        place == WIRE_FOLLOWERS_MAX || report->sender < followers->each[place].sender)
        return;
    struct follower *follower = &followers->each[place];
    int64_t now_ms = time_steady_ms();
    bool has_moved = report->sender != follower->sender || report->synced > follower->synced;
    *follower = (struct follower){report->node,
                                  report->sender,
                                  report->address,
                                  report->relay_port,
                                  report->synced,
                                  now_ms,
                                  has_moved ? now_ms : follower->moved_ms};
    if (follower_counts(followers, follower)) {
        engine_note_replicated(server->engine, follower->synced);
        followers->confirmed_ms = MAX(followers->confirmed_ms, report->acked_ms);
    }
    if (report->is_gone)
        *follower = (struct follower){0};
}

bool follower_is_healthy(const struct server *server, const struct follower *follower)
{
    int64_t now_ms = server->now_ms;
    return follower && follower->synced > 0 && now_ms - follower->heard_ms < SILENT_AFTER_MS &&
           now_ms - follower->moved_ms < STUCK_AFTER_MS;
}

const struct follower *followers_best(const struct server *server)
{
    const struct follower *best = NULL;
    for (size_t i = 0; i < WIRE_FOLLOWERS_MAX; i++) {
        const struct follower *follower = &server->replication.followers.each[i];
        if (follower_is_healthy(server, follower) && (!best || follower->synced > best->synced))
            best = follower;
    }
    return best;
}

static void choose_awaited(struct server *server)
{
    struct followers *followers = &server->replication.followers;
    if (membership_is_listing(server))
        return;
    if (followers->is_leaving)
        followers->is_leaving = followers->may_be_listed = false;
    const struct follower *awaited = followers_find(followers, followers->awaited);
    bool is_healthy = follower_is_healthy(server, awaited);
    if (is_healthy && !followers->may_be_listed && awaited->synced >= followers->due) {
        followers->may_be_listed = true;
        membership_list(server, awaited->node);
    }
    if (is_healthy && followers->may_be_listed)
        return;
    const struct follower *best = followers_best(server);
    if (!best || (is_healthy && best->synced == awaited->synced))
        return;
    if (followers->may_be_listed) {
        followers->is_leaving = true;
        membership_list(server, 0);
    } else {
        followers->awaited = best->node;
        followers->due = engine_log_end(server->engine)->last.number;
        engine_note_replicated(server->engine, best->synced);
    }
}

bool followers_advance(struct server *server)
{
    struct followers *followers = &server->replication.followers;
    struct engine *engine = server->engine;
    if (followers->awaited != SHM_ANY_NODE)
        choose_awaited(server);
    bool can_commit = false;
    for (size_t i = 0; i < WIRE_FOLLOWERS_MAX; i++) {
        struct follower *follower = &followers->each[i];
        if (!follower->node)
            continue;
        bool counts = follower_counts(followers, follower);
        if (follower->synced >=
            (counts ? engine_log_synced(engine)->last.number : replication_committed(server)))
            follower->moved_ms = server->now_ms;
        can_commit |= counts && follower->synced == engine_replicated(engine) &&
                      follower_is_healthy(server, follower);
    }
    return can_commit;
}
