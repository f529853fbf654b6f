/* hotshelf-train: runs the instrumented server and libraries beside it, which leave a profile. */
#include "net/io/time.h"
#include "perf/training/traffic.h"

#include <glib.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/wait.h>

#define RING_REQUESTS 20000
#define LOCAL_CALLS 20000
#define PAGE_MAX 256
#define HOURS 4 /* through which deadlines pass and the window slides */

/* A server writes its profile as it exits, which it cannot do if it is killed. */
static void stop_gently(struct target *target)
{
    int status;
    if (kill(target->pid, SIGTERM) < 0 || waitpid(target->pid, &status, 0) < 0 || status != 0)
        bench_fail("the server did not stop cleanly; see %s/output", target->dir);
    target->pid = 0;
}

static void restart_with(struct target *target, const char *const *flags)
{
    stop_gently(target);
    target->flags = flags;
    target_restart(target);
}

/* In waves, so that the profile depends little on the machine's speed. */
static void send_over_tcp(struct target *target, struct traffic *traffic, uint32_t waves)
{
    static const struct {
        uint32_t connections, pipeline;
        bool by_resp;
    } clients[] = {{12, 48, false}, {9, 40, true}, {40, 1, false}, {30, 2, true}};
    for (size_t i = 0; i < COUNT_OF(clients); i++) {
        struct settings settings = *target->settings;
        settings.connections = clients[i].connections;
        settings.pipeline = clients[i].pipeline;
        struct load load = traffic_load(traffic);
        load.by_resp = clients[i].by_resp;
        load_run_in_waves(target, &settings, &load, waves);
    }
}

static void call_typed(const struct library *library, hotshelf *handle, unsigned short random[3])
{
    char name[NAME_SIZE];
    hotshelf_bytes user = bench_long_name(name, "shopper", bench_random(random, 22000), 1).bytes;
    hotshelf_todo todos[4];
    hotshelf_offer offers[PAGE_MAX];
    size_t count;
    VERIFY(library->todo_gate(handle, user, hotshelf_str("checkout"), todos, COUNT_OF(todos),
                              &count) == 0);
    if (bench_random(random, 20) == 0)
        VERIFY(library->coupon_page(handle, hotshelf_str("outlet1"), user, offers, PAGE_MAX,
                                    &count) == 0);
    hotshelf_bytes player = bench_long_name(name, "player", bench_random(random, 90000), 1).bytes;
    VERIFY(library->board_rank(handle, hotshelf_str("arena"), player, &(hotshelf_standing){0}) >=
           0);
}

/* Takes reads from the mix, and runs them one by one and then all at once. */
static void call_reads(const struct library *library, hotshelf *handle, const struct load *load,
                       const struct command_table *table)
{
    struct load_request requests[TRAFFIC_TEXTS];
    hotshelf_read reads[TRAFFIC_TEXTS];
    for (size_t count = 0; count < COUNT_OF(reads);) {
        struct load_request *next = &requests[count];
        load->make(load->context, count, next);
        const struct command *row = command_table_find_name(table, bytes_of(next->command));
        if (row && row->flags & COMMAND_READ)
            reads[count++] = (hotshelf_read){next->command, next->args, next->count};
    }
    for (hotshelf_read *each = reads; each < reads + COUNT_OF(reads); each++)
        VERIFY(library->call(handle, each->command, each->args, each->count, &each->reply) >= 0);
    VERIFY(library->read_many(handle, reads, COUNT_OF(reads)) == 0);
}

/* Pipelines go through the rings, and other reads run in this process. */
static void send_attached(struct target *target, struct traffic *traffic, const char *file)
{
    struct library library = library_load(target->settings->build, file);
    hotshelf *handle;
    if (library.attach(&handle, target->dir, NULL))
        bench_fail("%s", library.message(handle));
    struct load load = traffic_load(traffic);
    load_run_handle(&library, handle, target->settings, &load, RING_REQUESTS);
    struct traffic reads = {traffic_mix};
    load = traffic_load(&reads);
    for (size_t i = 0; i < LOCAL_CALLS / TRAFFIC_TEXTS; i++)
        call_reads(&library, handle, &load, &target->codec.table);
    for (size_t i = 0; i < LOCAL_CALLS; i++)
        call_typed(&library, handle, reads.random);
    VERIFY(library.count(handle, HOTSHELF_LOCAL_READS) >= 3 * LOCAL_CALLS);
    library.close(handle);
}

#define FLAGS(...)                                                                                 \
    ((const char *const[]){"--memory", "1G", "--checkpoint-after", "1G", __VA_ARGS__})

int main(void)
{
    signal(SIGPIPE, SIG_IGN);
    const struct settings settings = {
        .connections = 4, .pipeline = 100, .dir = g_get_tmp_dir(), .build = bench_own_build()};
    struct traffic traffic = {traffic_mix};
    struct target target;
    target_start(&target, NULL, &settings, FLAGS(NULL));
    traffic_set_up(&target);
    send_over_tcp(&target, &traffic, 300);
    send_attached(&target, &traffic, "libhotshelf.so");
    send_attached(&target, &traffic, "libhotshelf-client.so");

    restart_with(&target, FLAGS("--io", "epoll", NULL)); /* from the log */
    send_over_tcp(&target, &traffic, 100);
    target_call(&target, "SAVE");

    restart_with(&target, FLAGS("--clock", "manual", NULL)); /* from the checkpoint */
    target_call(&target, "CLOCK.SET %" PRId64, time_wall_ms() + HOURS * 3600 * SECOND_MS);
    stop_gently(&target);
    target_stop(&target);
    traffic_verify(&traffic);
    return 0;
}
