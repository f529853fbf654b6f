/*
 * A planned change of leader, as FAILOVER asks for. The leader stops taking writes, waits until a
 * follower has all of its log, steps down, and only then lets that follower take over. So there may
 * be no leader for a moment, but never two.
 */
#pragma once

#include "net/replication/followers.h"

struct server;

enum switchover_stage {
    SWITCHOVER_NONE,
    SWITCHOVER_DRAINING,     /* it still leads, and waits for the successor to catch up */
    SWITCHOVER_HANDING_OVER, /* it has stepped down, and waits to follow the successor */
};

struct switchover {
    enum switchover_stage stage;
    uint64_t successor;
    struct address address; /* the successor's */
    int64_t until_ms;       /* when this stage times out */
    uint64_t session_id;    /* that sent FAILOVER, and is woken at the end */

    /* How the last one ended. */
    hotshelf_status status;
    struct refusal refusal;
};

void switchover_begin(struct switchover *switchover, const struct follower *successor,
                      int64_t until_ms, uint64_t session_id);

/*
 * Each turn while it drains. Once the successor has caught up, this moves on to the next stage and
 * returns that follower, and the caller must step down at once. Otherwise it returns null.
 */
const struct follower *switchover_drain(struct switchover *switchover, struct server *server,
                                        const struct followers *followers, bool leads,
                                        bool can_resign);

/* Each turn while it hands over. */
void switchover_await_successor(struct switchover *switchover, struct server *server,
                                bool is_follower, bool is_streaming);
