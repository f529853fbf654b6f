#include "net/server/restart/pause.h"

#include "engine/runtime/engine_handover.h"
#include "net/server/restart/server_handover.h"
#include "net/server/server.h"
#include "net/server/session.h"

#include <sys/stat.h>

#define WAIT_NAMED_AFTER_MS SECOND_MS
#define WAIT_MAX_MS (300 * SECOND_MS)
#define WAIT_LOOK_EVERY_MS 10
#define PAUSE_MAX_MS 500

/* A wait that says when it is over can simply begin again, and so can a blocking pop. */
static bool has_request_under_way(const struct server *server)
{
    struct queue_link *link;
    TAILQ_FOREACH (link, &server->sessions, entry) {
        const struct session *session = SESSION_OF(link, in_sessions);
        const struct wait *wait = &session->wait;
        if ((wait->resumed && !wait->is_over && !wait->for_keys) || session->routing.errand)
            return true;
    }
    return false;
}

static const char *find_obstacle(const struct server *server)
{
    const char *obstacle = engine_obstacle(server->engine);
    if (!obstacle)
        obstacle = server->replication.ops->obstacle(server->replication.self);
    return !obstacle && has_request_under_way(server) ? "a long command" : obstacle;
}

void server_request_restart(struct server *server)
{
    if (server->restart.stage == RESTART_NONE)
        server->restart = (struct server_restart){RESTART_WAITING, server->now_ms,
                                                  .count = server->restart.count};
}

bool server_is_paused(const struct server *server)
{
    return pause_holds_requests(server) && engine_is_paused(server->engine) &&
           !find_obstacle(server);
}

/* The successor opens it by that name, and goes on with the log that is open now. */
static bool has_directory_moved(const struct server *server)
{
    struct stat held;
    struct stat named;
    return fstat(server->directory.fd, &held) < 0 || stat(server->options.dir, &named) < 0 ||
           held.st_dev != named.st_dev || held.st_ino != named.st_ino;
}

static void call_off(struct server *server, const char *cause)
{
    server_notice(server, "the restart is called off, as %s", cause);
    engine_unpause(server->engine);
    server->restart.stage = RESTART_NONE;
    server->restart.due_ms = UNSET;
}

static void wait_for(struct server *server, const char *obstacle)
{
    struct server_restart *restart = &server->restart;
    engine_unpause(server->engine);
    restart->stage = RESTART_WAITING;
    restart->due_ms = server->now_ms + WAIT_LOOK_EVERY_MS;
    if (server->now_ms - restart->asked_ms >= WAIT_MAX_MS) {
        call_off(server, "it has waited for five minutes");
    } else if (server->now_ms - restart->asked_ms >= WAIT_NAMED_AFTER_MS &&
               !restart->has_named_obstacle) {
        server_notice(server, "the restart waits for %s to end", obstacle);
        restart->has_named_obstacle = true;
    }
}

void pause_advance(struct server *server)
{
    struct server_restart *restart = &server->restart;
    if (restart->stage == RESTART_NONE)
        return;
    const char *obstacle = find_obstacle(server);
    if (server_is_stopping(server)) {
        call_off(server, "the server is stopping");
    } else if (!segment_can_be_kept(engine_segment(server->engine))) {
        call_off(server, "this system did not let the server make a user namespace and mount a "
                         "tmpfs in it, so its shared memory cannot be kept; stop it and start it");
    } else if (obstacle) {
        wait_for(server, obstacle);
    } else if (has_directory_moved(server)) {
        call_off(server, "--dir no longer names the directory that the server is using");
    } else if (restart->stage == RESTART_WAITING) {
        engine_pause(server->engine);
        restart->stage = RESTART_PAUSING;
        restart->paused_ms = restart->due_ms = server->now_ms;
    } else if (server->now_ms - restart->paused_ms >= PAUSE_MAX_MS) {
        call_off(server, "the last writes are still waiting for the disk or for another node");
    } else {
        restart->due_ms = restart->paused_ms + PAUSE_MAX_MS;
    }
}
