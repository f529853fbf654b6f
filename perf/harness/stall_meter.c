#include "perf/harness/stall_meter.h"

#include "net/io/time.h"

#include <glib.h>
#include <inttypes.h>
#include <stdio.h>

#define SETTLED_MS 100

static void ask(void *context)
{
    struct bystander *bystander = context;
    hotshelf_bytes name = hotshelf_str("bystander");
    int64_t before_ns = time_ns(bystander->server_clock);
    int result = bystander->writes
                     ? hotshelf_board_record(bystander->handle, name, name, hotshelf_str("score"),
                                             (hotshelf_decimal){1, 0}, NULL)
                     : hotshelf_board_rank(bystander->handle, name, name, NULL);
    int64_t server_ns = time_ns(bystander->server_clock) - before_ns;
    bystander->worst_server_ns = MAX(bystander->worst_server_ns, server_ns);
    VERIFY(result == 0);
}

void bystanders_start(struct bystanders *bystanders, struct target *target)
{
    target_call(target, "BOARD.DEFINE bystander");
    target_call(target, "BOARD.RECORD bystander bystander METRICS score 1");
    for (size_t i = 0; i < COUNT_OF(bystanders->each); i++) {
        struct bystander *bystander = &bystanders->each[i];
        *bystander = (struct bystander){.writes = i > 0};
        VERIFY(clock_getcpuclockid(target->pid, &bystander->server_clock) == 0);
        VERIFY(hotshelf_clone(&bystander->handle, target->handle) == 0);
        caller_start(&bystander->caller, ask, bystander);
    }
}

void bystanders_report(struct bystanders *bystanders, const char *when)
{
    /* Both end before either's samples are sorted, which would take the other's core. */
    for (size_t i = 0; i < COUNT_OF(bystanders->each); i++)
        bystanders->each[i].caller.stopping = true;
    g_usleep(50000);
    for (size_t i = 0; i < COUNT_OF(bystanders->each); i++) {
        struct bystander *bystander = &bystanders->each[i];
        struct caller_result result = caller_stop(&bystander->caller);
        printf("  %s %s: p99 %.2f ms, worst %.1f ms; worst by the server's own time %.1f ms\n",
               bystander->writes ? "a synced write" : "a read", when, result.p99_us / 1000,
               result.worst_us / 1000, (double)bystander->worst_server_ns / 1e6);
        hotshelf_close(bystander->handle);
    }
    fflush(stdout);
}

int64_t bystanders_watch(struct target *target, const char *title, const char *command)
{
    struct bystanders bystanders;
    bystanders_start(&bystanders, target);
    int64_t start_ms = time_steady_ms();
    target_call(target, "%s", command);
    int64_t replied_ms = time_steady_ms();
    int64_t changed_ms = replied_ms;
    for (int64_t used = 0; time_steady_ms() - changed_ms < SETTLED_MS; g_usleep(5000)) {
        int64_t used_before = used;
        used = target_info(target, "used_memory");
        changed_ms = used == used_before ? changed_ms : time_steady_ms();
    }
    printf("%s: replied after %" PRId64 " ms, and all freed after %" PRId64 " ms\n", title,
           replied_ms - start_ms, changed_ms - start_ms);
    bystanders_report(&bystanders, "meanwhile");
    return changed_ms - start_ms;
}

void bystanders_report_idle(struct target *target, int64_t duration_ms)
{
    struct bystanders bystanders;
    bystanders_start(&bystanders, target);
    g_usleep((gulong)duration_ms * 1000);
    bystanders_report(&bystanders, "with nothing going on");
}
