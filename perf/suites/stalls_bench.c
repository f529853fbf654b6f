/* The longest that a small read waits behind the worst request of each command in the table. */
#include "net/io/time.h"
#include "net/node/connection_table.h"
#include "net/toolkit/process.h"
#include "perf/harness/bystander.h"
#include "perf/suites/suites.h"
#include "perf/workloads/request_template.h"
#include "perf/workloads/worst_requests.h"

#include <glib.h>
#include <unistd.h>

#define GOAL_MS 20
#define TITLE_WIDTH 52

/* A request is pipelined as often as fits in these. */
#define COPIES_NS (50 * MS_NS)
#define COPIES_BYTES (8 * MIB)
#define COPIES_MAX 2000

enum way { ALONE, PIPELINED, IN_EXEC };

struct stalls {
    struct target target;
    struct command_table table;
    struct buffer requests;
    uint32_t serial;
    int64_t longest_ns;
    const struct command *longest_under;
};

static const struct command *command_of(const struct stalls *stalls,
                                        const struct worst_request *worst)
{
    const char *last = strrchr(worst->request, ';');
    const char *name = last ? last + 2 : worst->request;
    const struct command *command =
        command_table_find_name(&stalls->table, (struct bytes){name, strcspn(name, " ")});
    if (!command)
        bench_fail("there is no command for the worst request %s", worst->request);
    return command;
}

static void require_worst_request(const struct stalls *stalls, const struct command *command)
{
    const struct worst_request *worst = worst_requests;
    while (worst->request && command_of(stalls, worst) != command)
        worst++;
    if (!worst->request)
        bench_fail("%s has no row in perf/workloads/worst_requests.c", command->name);
}

static struct bystander_result send_requests(struct stalls *stalls)
{
    struct bystander_result result =
        bystander_watch(&stalls->target, buffer_from(&stalls->requests, 0));
    stalls->requests.size = 0;
    return result;
}

static void prepare(struct stalls *stalls, const char *template, uint32_t serial)
{
    template_expand(&stalls->target, template, serial, &stalls->requests);
    struct bystander_result result = send_requests(stalls);
    if (result.refusal[0])
        bench_fail("%s: %s", template, result.refusal);
}

static bool is_refused_with(const struct bystander_result *result, const char *word)
{
    /* The refusal may have been cut short, where one read of the socket ended. */
    size_t size = strlen(result->refusal);
    return word && size > 0 && strncmp(result->refusal, word, MIN(strlen(word), size)) == 0;
}

/* Prints a cell of the table, and returns the server's time for it all. */
static int64_t measure(struct stalls *stalls, const struct worst_request *worst, enum way way,
                       uint32_t copies)
{
    for (uint32_t i = 0; i < copies && worst->before; i++)
        prepare(stalls, worst->before, stalls->serial + i);
    if (way == IN_EXEC)
        template_expand(&stalls->target, "MULTI", 0, &stalls->requests);
    for (uint32_t i = 0; i < copies && stalls->requests.size < COPIES_BYTES; i++)
        template_expand(&stalls->target, worst->request, stalls->serial++, &stalls->requests);
    if (way == IN_EXEC)
        template_expand(&stalls->target, "EXEC", 0, &stalls->requests);
    struct bystander_result result = send_requests(stalls);
    bool is_too_large = way == IN_EXEC && is_refused_with(&result, "TOO_LARGE");
    if (!is_too_large &&
        (worst->refusal ? !is_refused_with(&result, worst->refusal) : result.refusal[0]))
        bench_fail("%s: %s", worst->request, result.refusal[0] ? result.refusal : "not refused");
    printf(" %9.1f%c", (double)result.longest_wait_ns / MS_NS, is_too_large ? '*' : ' ');
    if (result.longest_wait_ns > stalls->longest_ns) {
        stalls->longest_ns = result.longest_wait_ns;
        stalls->longest_under = command_of(stalls, worst);
    }
    return result.server_ns;
}

static void measure_each_way(struct stalls *stalls, const struct worst_request *worst)
{
    uint16_t flags = command_of(stalls, worst)->flags;
    printf("  %-*.*s", TITLE_WIDTH, TITLE_WIDTH, worst->request);
    stalls->serial = 0;
    int64_t alone_ns = measure(stalls, worst, ALONE, 1);
    uint32_t most = template_scaled(stalls->target.settings, 5 * COPIES_MAX) / 5;
    uint32_t copies = worst->before || worst->is_sent_twice
                          ? 2
                          : (uint32_t)CLAMP(COPIES_NS / (alone_ns + 1), 2, MAX(most, 2));
    if (!worst->is_sent_once && !(flags & COMMAND_UNQUEUED)) {
        measure(stalls, worst, PIPELINED, copies);
        if (!(flags & COMMAND_NO_MULTI))
            measure(stalls, worst, IN_EXEC, copies);
    }
    printf("\n");
    fflush(stdout);
}

static void measure_among_connections(struct stalls *stalls, const struct worst_request *worst)
{
    uint32_t count = template_scaled(stalls->target.settings, worst->connections);
    int *fds = g_new(int, count);
    for (uint32_t i = 0; i < count; i++)
        fds[i] = target_connect(&stalls->target, false).fd;
    measure_each_way(stalls, worst);
    for (uint32_t i = 0; i < count; i++)
        close(fds[i]);
    g_free(fds);
    while (count > 0 && target_info(&stalls->target, "connected_clients") > 1)
        g_usleep(10000);
}

void stalls_bench(const struct settings *settings)
{
    struct stalls stalls = {0};
    connection_table_init(&stalls.table);
    for (size_t i = 0; i < stalls.table.group_count; i++)
        for (size_t j = 0; j < stalls.table.groups[i]->count; j++)
            require_worst_request(&stalls, stalls.table.groups[i]->commands[j]);
    cli_raise_descriptor_limit();
    target_start(&stalls.target, NULL, settings, (const char *[]){"--clock", "manual", NULL});
    for (const char *const *template = worst_data; *template; template ++)
        prepare(&stalls, *template, 0);

    printf("\nThe longest wait of a small read behind each worst request, in ms of the server's "
           "processor time\n(* the EXEC is over a limit, and is refused with TOO_LARGE):\n"
           "  %-*s %9s  %9s  %9s\n",
           TITLE_WIDTH, "", "alone", "pipelined", "in EXEC");
    for (const struct worst_request *worst = worst_requests; worst->request; worst++)
        measure_among_connections(&stalls, worst);
    printf("  the longest of all: %.1f ms, behind %s; the goal is under %d ms\n",
           (double)stalls.longest_ns / MS_NS, stalls.longest_under->name, GOAL_MS);
    buffer_free(&stalls.requests);
    target_stop(&stalls.target);
}
