#include "net/server/restart/image_process.h"

#include "engine/runtime/engine_image.h"
#include "net/server/server.h"

#include <glib.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#define START_AFTER_MS 200 /* if checkpoints come one upon another, none gets an image */
#define LOOK_EVERY_MS 10

static bool is_wanted(const struct server *server)
{
    uint64_t least_size = server->options.image_from_bytes;
    return least_size > 0 && server->restart.stage == RESTART_NONE &&
           engine_wants_image(server->engine, least_size);
}

static int spawn(struct server *server)
{
    const struct state_options *state = &server->options.engine.state;
    struct engine_stats stats = engine_stats(server->engine);
    g_autofree char *line =
        g_strdup_printf("hotshelf image --server %d --memory %zu --needs %" PRIu64
                        " --events %" PRIu64 " --clock %s --dir",
                        getpid(), stats.restart_bytes, stats.used_bytes, state->events_kept,
                        state->manual_clock ? "manual" : "real");
    g_auto(GStrv) flags = g_strsplit(line, " ", -1);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_addv(builder, (const char **)flags);
    g_strv_builder_add(builder, server->options.dir);
    g_auto(GStrv) words = g_strv_builder_end(builder);
    return -posix_spawn(&server->image_pid, "/proc/self/exe", NULL, NULL, words, environ);
}

static void start(struct server *server)
{
    engine_begin_image(server->engine);
    int error = spawn(server);
    if (!error)
        return;
    server->image_pid = 0;
    engine_end_image(server->engine, false);
    server_notice(server, "made no image of the checkpoint: %s", strerror(-error));
}

/* One that fails by itself has said why. */
static void look(struct server *server)
{
    bool is_unwanted =
        engine_image_is_unwanted(server->engine) || server->restart.stage != RESTART_NONE;
    if (is_unwanted)
        kill(server->image_pid, SIGKILL);
    int status = -1;
    if (waitpid(server->image_pid, &status, WNOHANG) == 0)
        return;
    server->image_pid = 0;
    engine_end_image(server->engine, status == 0);
    if (WIFSIGNALED(status) && !is_unwanted)
        server_notice(server, "made no image of the checkpoint: its process was ended by signal %d",
                      WTERMSIG(status));
}

void image_process_advance(struct server *server)
{
    if (!image_process_is_pending(server)) {
        server->image_due_ms = UNSET;
    } else if (server->image_due_ms == UNSET) {
        server->image_due_ms = server->now_ms + START_AFTER_MS;
    } else if (server->now_ms >= server->image_due_ms) {
        (server->image_pid ? look : start)(server);
        server->image_due_ms = server->now_ms + (server->image_pid ? LOOK_EVERY_MS : 0);
    }
}

bool image_process_is_pending(const struct server *server)
{
    return server->image_pid || is_wanted(server);
}

void image_process_close(struct server *server)
{
    if (!server->image_pid)
        return;
    kill(server->image_pid, SIGKILL);
    waitpid(server->image_pid, NULL, 0);
    server->image_pid = 0;
}
