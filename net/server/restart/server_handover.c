#include "net/server/restart/server_handover.h"

#include "engine/runtime/engine_handover.h"
#include "net/io/time.h"
#include "net/server/restart/session_handover.h"
#include "net/server/server.h"

static int start_loops(struct server *server)
{
    struct failure cause;
    int error = server_start_loops(server, &cause);
    if (error)
        server_notice(server, "%s", cause.text);
    return error;
}

/* Its own comes first, as that may still accept connections for the front threads. */
static int freeze_loops(struct server *server)
{
    int error = loop_freeze(server->loop);
    return error || !server->fronts ? error : front_pool_freeze(server->fronts);
}

void server_hand_over(struct server *server, struct handover *handover)
{
    handover_check(handover, handover->is_successor ? start_loops(server) : freeze_loops(server));
    handover_fd(handover, &server->directory.lock_fd);
    handover_fd(handover, &server->tcp_fd);
    handover_fd(handover, &server->local_fd);
    HANDOVER(handover, server->port);
    HANDOVER(handover, server->clock.offset_ns);
    HANDOVER(handover, server->clock.floor_ms);
    HANDOVER(handover, server->clock.step_ms);
    HANDOVER(handover, server->restart.paused_ms);
    HANDOVER(handover, server->restart.count);
    HANDOVER(handover, server->shard.is_admitted);
    HANDOVER(handover, server->shard.epoch);
    retries_hand_over(&server->retries, handover);
    engine_hand_over(server->engine, &server->options.engine, &server->directory.files, handover);
    if (!handover->is_successor || handover->error)
        return;
    server->restart.count++;
    engine_watch_keys(server->engine, &server->watched_keys);
    server_read_clocks(server);
    server->metrics.started_ms = server->now_ms;
}

void server_hand_over_sessions(struct server *server, struct handover *handover)
{
    if (handover->is_successor)
        sessions_take_over(server, handover);
    else
        sessions_give(server, handover);
    HANDOVER(handover, server->last_session_id);
    if (!handover->is_successor || handover->error)
        return;
    server_tick(server);
    server_notice(server, "restarted with its shared memory and %u connections, in %d ms",
                  server->connections, (int)(time_steady_ms() - server->restart.paused_ms));
}
