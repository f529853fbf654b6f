#include "net/replication/reload.h"

#include "engine/runtime/replica.h"
#include "engine/wal/directory.h"
#include "engine/wal/history.h"
#include "net/server/server.h"

void reload_begin(struct reload *reload, struct engine *engine, const struct reload *wanted)
{
    INVARIANT(reload->kind == RELOAD_NONE && wanted->kind != RELOAD_NONE);
    *reload = *wanted;
    engine_abandon(engine);
}

/*
 * A checkpoint that has ended since this was decided may rule it out. Nothing is dropped then, and
 * the next handshake decides again.
 */
static int truncate_log(struct files *files, const struct reload *reload,
                        const struct log_place *end)
{
    struct log_place place;
    int remedy = history_judge(files, end, reload->doubtful, &reload->last, &place);
    return remedy == HISTORY_CUT ? history_cut(files, &place) : MIN(remedy, 0);
}

int reload_advance(struct reload *reload, struct server *server, struct relay_process *relay,
                   struct staleness *staleness, uint64_t stored_epoch, struct failure *failure)
{
    struct engine *engine = server_engine(server);
    if (!engine_idle(engine) || server_drop_pending_sessions(server))
        return 0;
    enum reload_kind kind = reload->kind;
    reload->kind = RELOAD_NONE;
    if (server_is_stopping(server))
        return 0;
    struct files *files = &server_directory(server)->files;
    struct log_place end = *engine_log_end(engine);
    relay_process_kill(relay); /* it has the old segment */
    server_close_engine(server);
    int error = kind == RELOAD_TRUNCATE ? truncate_log(files, reload, &end)
                : kind == RELOAD_FETCHED
                    ? history_install_fetched(files, reload->size, &reload->last)
                    : 0;
    if (error)
        return fail_errno(failure, error, "cannot bring %s into line with its leader",
                          server_options(server)->dir);
    if (kind == RELOAD_FETCHED) /* which may be older than the state that it replaces */
        *staleness = (struct staleness){SHM_NEVER_FRESH_MS, .has_never_caught_up = true};
    return server_reopen_engine(server, stored_epoch, failure);
}
