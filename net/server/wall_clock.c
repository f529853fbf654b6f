#include "net/server/wall_clock.h"

#include "engine/wal/directory.h"
#include "net/io/server_time.h"

#include <errno.h>
#include <glib.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define JITTER_NS 200000 /* between two readings, unless the thread was interrupted */
#define MEASURING_TRIES 5

/* Exists while a step is ignored. It has the trusted offset, then the steady clock's identity. */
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
static char *identify_steady_clock(void)
{
    g_autofree char *boot = NULL;
    g_autofree char *shift = NULL;
    g_file_get_contents("/proc/self/timens_offsets", &shift, NULL, NULL);
    return g_file_get_contents("/proc/sys/kernel/random/boot_id", &boot, NULL, NULL)
               ? g_strconcat(" ", boot, shift, NULL)
               : NULL;
}

/* It is not synced, since it means nothing after a reboot. */
static void store_step(const struct wall_clock *clock)
{
    g_autofree char *identity = clock->step_ms > 0 ? identify_steady_clock() : NULL;
    unlinkat(clock->directory_fd, STEP_FILE_NAME, 0);
    int fd = identity ? openat(clock->directory_fd, STEP_FILE_NAME, DIRECTORY_WRITE_FLAGS,
                               DIRECTORY_FILE_MODE)
                      : -1;
    if (fd < 0)
        return;
    dprintf(fd, "%" PRId64 "%s", clock->offset_ns, identity);
    close(fd);
}

void wall_clock_open(struct wall_clock *clock, const struct server_options *options,
                     int directory_fd)
{
    int64_t offset_ns = measure_offset_ns();
    *clock = (struct wall_clock){options, directory_fd, offset_ns};
    g_autofree char *path = g_build_filename(clock->options->dir, STEP_FILE_NAME, NULL);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return;
    g_autofree char *identity = identify_steady_clock();
    char *rest;
    int64_t stored_ns = g_ascii_strtoll(text, &rest, 10);
    if (identity && strcmp(rest, identity) == 0 && stored_ns > 0 &&
        (offset_ns - stored_ns) / MS_NS > SERVER_TIME_STEP_MAX_MS)
        clock->offset_ns = stored_ns;
    else
        store_step(clock);
}

int wall_clock_check_stored(const struct wall_clock *clock, struct engine *engine,
                            struct failure *failure)
{
    int64_t stored_ms = engine_stored_ms(engine);
    int64_t wall_ms = time_wall_ms();
    if (clock->options->engine.state.manual_clock || stored_ms - wall_ms <= ENGINE_AHEAD_MAX_MS)
        return 0;
    if (!clock->options->rewinds_clock)
        return fail(
            failure, -ERANGE,
            "cannot start on %s: its stored time, %s, is ahead of this machine's clock, %s. "
            "Set the clock right or, if it is the stored time that is wrong, bring that "
            "back by hotshelf serve --rewind-clock",
            clock->options->dir, date_text(stored_ms).text, date_text(wall_ms).text);
    notice_printf(clock->options->notice, "bringing the stored time back from %s to %s",
                  date_text(stored_ms).text, date_text(wall_ms).text);
    engine_rewind(engine);
    return 0;
}

static int64_t trusted_ms(const struct wall_clock *clock, int64_t steady_ns)
{
    return MAX((steady_ns + clock->offset_ns) / MS_NS, clock->floor_ms);
}

static void follow_or_ignore_step(struct wall_clock *clock)
{
    int64_t offset_ns = measure_offset_ns();
    int64_t step_ms = (offset_ns - clock->offset_ns) / MS_NS;
    int64_t now_ms = trusted_ms(clock, time_steady_ns());
    bool was_ignoring = clock->step_ms != 0;
    if (llabs(step_ms) <= SERVER_TIME_STEP_MAX_MS) {
        clock->offset_ns = offset_ns;
        clock->floor_ms = step_ms < 0 ? now_ms : clock->floor_ms;
        clock->step_ms = 0;
        if (was_ignoring)
            notice_printf(clock->options->notice,
                          "the system's clock is back within an hour of the engine's");
    } else if (llabs(step_ms - clock->step_ms) > SECOND_MS) {
        clock->step_ms = step_ms;
        notice_printf(
            clock->options->notice,
            "the system's clock has stepped from %s to %s. The engine keeps the time that "
            "it had; set the clock right, or send CLOCK.ACCEPT if it is right now",
            date_text(now_ms).text, date_text(now_ms + step_ms).text);
        store_step(clock);
    }
    if (was_ignoring && clock->step_ms == 0)
        store_step(clock);
}

static void share(_Atomic int64_t *field, int64_t value)
{
    /* Pairs with the acquire in server_time_ms(). */
    if (atomic_load_explicit(field, memory_order_relaxed) != value)
        atomic_store_explicit(field, value, memory_order_release);
}

int64_t wall_clock_read(struct wall_clock *clock, struct engine *engine)
{
    int64_t steady_ns = time_steady_ns();
    if (!clock->options->engine.state.manual_clock &&
        (clock->step_ms ||
         llabs(time_ns(CLOCK_REALTIME) - steady_ns - clock->offset_ns) > JITTER_NS))
        follow_or_ignore_step(clock);
    struct shm_clocks *shared = &engine_segment(engine)->header->clocks;
    share(&shared->wall_floor_ms, clock->floor_ms);
    share(&shared->wall_offset_ns, clock->offset_ns);
    engine_set_time(engine, trusted_ms(clock, steady_ns), steady_ns / MS_NS);
    return steady_ns / MS_NS;
}

void wall_clock_accept_step(struct wall_clock *clock, struct engine *engine)
{
    int64_t step_ms = clock->step_ms;
    clock->offset_ns += step_ms * MS_NS;
    clock->floor_ms = clock->step_ms = 0;
    store_step(clock);
    if (step_ms < 0)
        engine_rewind(engine);
}
