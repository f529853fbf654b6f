/* Very many connections: what they take, and what they cost each other. */
#include "net/toolkit/process.h"
#include "perf/harness/load.h"
#include "perf/harness/stall_meter.h"
#include "perf/suites/suites.h"

#include <glib.h>
#include <inttypes.h>
#include <stdio.h>

#define CONNECTIONS 10000

static void make_increment(void *context, uint64_t serial, struct load_request *request)
{
    (void)serial;
    (void)context;
    LOAD_SET(request, "ZINCRBY", WORD("count"), hotshelf_arg_integer(1), WORD("all"));
}

static void check_increment(void *context, uint32_t subject, const hotshelf_value *reply)
{
    (void)subject;
    VERIFY(reply->type == HOTSHELF_REAL);
    ++*(uint64_t *)context;
}

static int64_t private_kib(const struct target *target)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/status", target->pid);
    g_autofree char *text = NULL;
    const char *line =
        g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, "RssAnon:") : NULL;
    VERIFY(line != NULL);
    return strtoll(line + strlen("RssAnon:"), NULL, 10);
}

static void hold(struct target *target, const struct settings *settings)
{
    int64_t before_kib = private_kib(target);
    hotshelf **handles = g_new0(hotshelf *, CONNECTIONS);
    for (size_t i = 0; i < CONNECTIONS; i++)
        if (hotshelf_clone(&handles[i], target->handle) ||
            hotshelf_call(handles[i], "PING", NULL, 0, NULL))
            bench_fail("connection %zu: %s", i + 1, hotshelf_message(handles[i]));
    VERIFY(target_info(target, "connected_clients") == CONNECTIONS + 1);
    printf("  held, at %.1f KiB of the server's own memory each\n",
           (double)(private_kib(target) - before_kib) / CONNECTIONS);
    struct stall_meter meter;
    stall_meter_start(&meter, target);
    g_usleep((gulong)settings->round_ms * 1000);
    stall_meter_report(&meter, "beside them");
    for (size_t i = 0; i < CONNECTIONS; i++) {
        VERIFY(hotshelf_call(handles[i], "PING", NULL, 0, NULL) == 0);
        hotshelf_close(handles[i]);
    }
    g_free(handles);
    while (target_info(target, "connected_clients") > 1)
        g_usleep(10000);
}

void connections_bench(const struct settings *settings)
{
    cli_raise_descriptor_limit();
    struct settings many = *settings;
    many.connections = CONNECTIONS;
    many.pipeline = 1;
    const char *const *const choices[] = {NULL, (const char *[]){"--io", "epoll", NULL}};
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        struct target target;
        target_start(&target, NULL, &many, choices[i]);
        printf("\n%d connections, %s:\n", CONNECTIONS,
               choices[i] ? "on epoll" : "on the default loop");
        hold(&target, &many);
        uint64_t answered = 0;
        double rate =
            load_run(&target, &many, &(struct load){&answered, make_increment, check_increment}, 0);
        VERIFY(target_call(&target, "ZSCORE count all")->real == (double)answered);
        printf("  all writing, one request at a time: %.0f synced writes a second\n", rate);
        target_stop(&target);
    }
}
