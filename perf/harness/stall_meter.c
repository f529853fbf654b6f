#include "perf/harness/stall_meter.h"

#include "net/io/time.h"

#include <glib.h>
#include <inttypes.h>
#include <stdio.h>

#define SETTLED_MS 100

static void ask(void *context)
{
    struct stall_client *client = context;
    hotshelf_bytes name = hotshelf_str("bystander");
    int64_t before_ns = time_ns(client->server_clock);
    int result = client->writes
                     ? hotshelf_board_record(client->handle, name, name, hotshelf_str("score"),
                                             (hotshelf_decimal){1, 0}, NULL)
                     : hotshelf_board_rank(client->handle, name, name, NULL);
    int64_t server_ns = time_ns(client->server_clock) - before_ns;
    client->worst_server_ns = MAX(client->worst_server_ns, server_ns);
    VERIFY(result == 0);
}

void stall_meter_start(struct stall_meter *meter, struct target *target)
{
    target_call(target, "BOARD.DEFINE bystander");
    target_call(target, "BOARD.RECORD bystander bystander METRICS score 1");
    for (size_t i = 0; i < COUNT_OF(meter->each); i++) {
        struct stall_client *client = &meter->each[i];
        *client = (struct stall_client){.writes = i > 0};
        VERIFY(clock_getcpuclockid(target->pid, &client->server_clock) == 0);
        VERIFY(hotshelf_clone(&client->handle, target->handle) == 0);
        caller_start(&client->caller, ask, client);
    }
}

void stall_meter_report(struct stall_meter *meter, const char *when)
{
    /* Both end before either's samples are sorted, which would take the other's core. */
    for (size_t i = 0; i < COUNT_OF(meter->each); i++)
        meter->each[i].caller.stopping = true;
    g_usleep(50000);
    for (size_t i = 0; i < COUNT_OF(meter->each); i++) {
        struct stall_client *client = &meter->each[i];
        struct caller_result result = caller_stop(&client->caller);
        printf("  %s %s: p99 %.2f ms, worst %.1f ms; worst by the server's own time %.1f ms\n",
               client->writes ? "a synced write" : "a read", when, result.p99_us / 1000,
               result.worst_us / 1000, (double)client->worst_server_ns / 1e6);
        hotshelf_close(client->handle);
    }
    fflush(stdout);
}

int64_t stall_meter_run_command(struct target *target, const char *title, const char *command)
{
    struct stall_meter meter;
    stall_meter_start(&meter, target);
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
    stall_meter_report(&meter, "meanwhile");
    return changed_ms - start_ms;
}

void stall_meter_report_idle(struct target *target, int64_t duration_ms)
{
    struct stall_meter meter;
    stall_meter_start(&meter, target);
    g_usleep((gulong)duration_ms * 1000);
    stall_meter_report(&meter, "with nothing going on");
}
