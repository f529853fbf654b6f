#include "net/server/turns/interlude.h"

#include "net/io/server_time.h"
#include "net/server/blocking.h"
#include "net/server/server.h"
#include "net/server/session_io.h"

void interludes_begin(struct session *session, bool of_write)
{
    const struct server *server = session->server;
    if (server->fronts && of_write)
        front_pool_hold_time(server->fronts,
                             server_time_ms(&engine_segment(server->engine)->header->clocks));
    session->server->interrupted = session;
    session->server->slowlog.is_pinned = true;
    session_interrupt(session);
}

void interludes_end(struct session *session)
{
    struct server *server = session->server;
    if (server->fronts)
        front_pool_hold_time(server->fronts, UNSET);
    server->interrupted = NULL;
    server->slowlog.is_pinned = false;
    slowlog_trim(&server->slowlog);
    session_resume(session);
    server_read_clocks(server);
    blocking_recheck_all(server); /* which wakes the postponed */
}

static int take_events(struct server *server, struct failure *failure)
{
    int error = server_take_events(server, 0, failure);
    server_read_clocks(server);
    if (error)
        return error;
    const struct replication_hooks *replication = &server->replication;
    return replication->status.is_active ? replication->ops->keep_lease(replication->self, failure)
                                         : 0;
}

struct engine_suspension interlude_open(struct server *server, bool of_write)
{
    struct engine_suspension suspension = engine_suspend(server->engine);
    server->interlude_error = take_events(server, &server->interlude_failure);
    if (of_write)
        engine_hold_time(server->engine, &suspension);
    server_extend_validity(server);
    blocking_release(server);
    return suspension;
}

void interlude_close(struct server *server, const struct engine_suspension *suspension)
{
    sessions_flush(server);
    loop_submit(server->loop);
    chunk_list_free_some(&server->garbage);
    engine_resume(server->engine, suspension);
}
