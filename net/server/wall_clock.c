#include "net/server/wall_clock.h"

#include "net/io/time.h"
#include "net/server/connection_commands.h"

#include <errno.h>
#include <glib.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define STEP_MAX_MS (3600 * SECOND_MS)
#define JITTER_NS 200000 /* between two readings, unless the thread was interrupted */
#define MEASURING_TRIES 5

/* While a step is not followed: the trusted offset, then what names the steady clock it is to. */
#define STEP_FILE_NAME "clock-step"

static int64_t measure_offset_ns(void)
{
    for (int tries = 1;; tries++) {
        int64_t before_ns = time_steady_ns();
        int64_t wall_ns = time_ns(CLOCK_REALTIME);
        int64_t after_ns = time_steady_ns();
        if (after_ns - before_ns < JITTER_NS / 2 || tries == MEASURING_TRIES)
            return wall_ns - after_ns;
    }
}

/* The steady clock starts again at each boot, and a time namespace shifts it. */
static char *name_steady_clock(void)
{
    g_autofree char *boot = NULL;
    g_autofree char *shift = NULL;
    g_file_get_contents("/proc/self/timens_offsets", &shift, NULL, NULL);
    return g_file_get_contents("/proc/sys/kernel/random/boot_id", &boot, NULL, NULL)
               ? g_strconcat(" ", boot, shift, NULL)
               : NULL;
}

/* It is not synced, since it means nothing after a reboot. */
static void store_step(const struct server *server)
{
    g_autofree char *name = server->clock.step_ms > 0 ? name_steady_clock() : NULL;
    unlinkat(server->directory.fd, STEP_FILE_NAME, 0);
    int fd = name ? openat(server->directory.fd, STEP_FILE_NAME, DIRECTORY_WRITE_FLAGS,
                           DIRECTORY_FILE_MODE)
                  : -1;
    if (fd < 0)
        return;
    dprintf(fd, "%" PRId64 "%s", server->clock.offset_ns, name);
    close(fd);
}

void wall_clock_open(struct server *server)
{
    int64_t offset_ns = measure_offset_ns();
    server->clock = (struct wall_clock){offset_ns};
    g_autofree char *path = g_build_filename(server->options.dir, STEP_FILE_NAME, NULL);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return;
    g_autofree char *name = name_steady_clock();
    char *rest;
    int64_t stored_ns = g_ascii_strtoll(text, &rest, 10);
    if (name && strcmp(rest, name) == 0 && stored_ns > 0 &&
        (offset_ns - stored_ns) / MS_NS > STEP_MAX_MS)
        server->clock.offset_ns = stored_ns;
    else
        store_step(server);
}

int wall_clock_check_stored(struct server *server, struct failure *failure)
{
    int64_t stored_ms = engine_stored_ms(server->engine);
    int64_t wall_ms = time_wall_ms();
    if (server->options.engine.state.manual_clock || stored_ms - wall_ms <= ENGINE_AHEAD_MAX_MS)
        return 0;
    if (!server->options.rewinds_clock)
        return fail(
            failure, -ERANGE,
            "cannot start on %s: its stored time, %s, is ahead of this machine's clock, %s. "
            "Set the clock right or, if it is the stored time that is wrong, bring that "
            "back by hotshelf serve --rewind-clock",
            server->options.dir, date_text(stored_ms).text, date_text(wall_ms).text);
    server_notice(server, "bringing the stored time back from %s to %s", date_text(stored_ms).text,
                  date_text(wall_ms).text);
    engine_rewind(server->engine);
    return 0;
}

static int64_t trusted_ms(const struct wall_clock *clock, int64_t steady_ns)
{
    return MAX((steady_ns + clock->offset_ns) / MS_NS, clock->floor_ms);
}

static void follow_or_hold(struct server *server)
{
    struct wall_clock *clock = &server->clock;
    int64_t offset_ns = measure_offset_ns();
    int64_t step_ms = (offset_ns - clock->offset_ns) / MS_NS;
    int64_t now_ms = trusted_ms(clock, time_steady_ns());
    bool was_held = clock->step_ms != 0;
    if (llabs(step_ms) <= STEP_MAX_MS) {
        *clock = (struct wall_clock){offset_ns, step_ms < 0 ? now_ms : clock->floor_ms};
        if (was_held)
            server_notice(server, "the system's clock is back within an hour of the engine's");
    } else if (llabs(step_ms - clock->step_ms) > SECOND_MS) {
        clock->step_ms = step_ms;
        server_notice(
            server,
            "the system's clock has stepped from %s to %s. The engine keeps the time that "
            "it had; set the clock right, or send CLOCK.ACCEPT if it is right now",
            date_text(now_ms).text, date_text(now_ms + step_ms).text);
        store_step(server);
    }
    if (was_held && clock->step_ms == 0)
        store_step(server);
}

static void share(_Atomic int64_t *field, int64_t value)
{
    /* Pairs with the acquire in attachment_wall_ms(). */
    if (atomic_load_explicit(field, memory_order_relaxed) != value)
        atomic_store_explicit(field, value, memory_order_release);
}

void wall_clock_read(struct server *server)
{
    struct wall_clock *clock = &server->clock;
    int64_t steady_ns = time_steady_ns();
    if (!server->options.engine.state.manual_clock &&
        (clock->step_ms ||
         llabs(time_ns(CLOCK_REALTIME) - steady_ns - clock->offset_ns) > JITTER_NS))
        follow_or_hold(server);
    struct shm_clocks *shared = &engine_segment(server->engine)->header->clocks;
    share(&shared->wall_floor_ms, clock->floor_ms);
    share(&shared->wall_offset_ns, clock->offset_ns);
    server->now_ms = steady_ns / MS_NS;
    engine_set_time(server->engine, trusted_ms(clock, steady_ns), server->now_ms);
}

static hotshelf_status accept_step(struct call *call)
{
    struct server *server = connection_session(call)->server;
    int64_t step_ms = server->clock.step_ms;
    reply_integer(call->reply, step_ms);
    if (step_ms == 0)
        return HOTSHELF_OK;
    server->clock = (struct wall_clock){server->clock.offset_ns + step_ms * MS_NS};
    store_step(server);
    if (step_ms < 0)
        engine_rewind(server->engine);
    wall_clock_read(server);
    server_notice(server, "the clock's step is accepted, and the time is %s",
                  date_text(engine_clock_ms(server->engine)).text);
    return HOTSHELF_OK;
}

const struct command wall_clock_accept = {
    .name = "CLOCK.ACCEPT",
    .opcode = 0x001b,
    .flags = CONNECTION_FLAGS | COMMAND_ADMIN | COMMAND_NO_MULTI,
    .route = ROUTE_LOCAL,
    .run = accept_step,
    .help = "Follows a step of this node's clock that was held back. Replies it in milliseconds.",
};
