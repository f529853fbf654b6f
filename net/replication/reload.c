#include "net/replication/reload.h"

#include "engine/wal/history.h"
#include "net/server/session.h"

void reload_begin(struct server *server, const struct reload *reload)
{
    server->replication.reload = *reload;
    engine_abandon(server->engine);
}

/* A checkpoint may have come into force since the cut was decided on, and the leader says again. */
static int cut(struct files *files, const struct reload *reload, const struct log_place *end)
{
    struct log_place place;
    int remedy = history_judge(files, end, reload->doubtful, &reload->last, &place);
    return remedy == HISTORY_CUT ? history_cut(files, &place) : MIN(remedy, 0);
}

int reload_advance(struct server *server, struct failure *failure)
{
    if (!engine_idle(server->engine) || sessions_drop_waiting(server))
        return 0;
    struct reload reload = server->replication.reload;
    server->replication.reload.kind = RELOAD_NONE;
    if (server->stop_by_ms != UNSET)
        return 0;
    struct files *files = &server->directory.files;
    struct log_place end = *engine_log_end(server->engine);
    relay_process_dismiss(server);
    engine_close(server->engine);
    int error = reload.kind == RELOAD_CUT ? cut(files, &reload, &end)
                : reload.kind == RELOAD_FETCHED
                    ? history_install_fetched(files, reload.size, &reload.last)
                    : 0;
    if (error)
        return fail_errno(failure, error, "cannot bring %s into line with its leader",
                          server->options.dir);
    if (reload.kind == RELOAD_FETCHED) { /* which may be older than what it has replaced */
        server->replication.fresh_ms = SHM_NEVER_FRESH_MS;
        server->replication.has_never_caught_up = true;
    }
    return server_recover(server, true, failure);
}
