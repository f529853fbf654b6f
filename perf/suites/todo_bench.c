/* Drivers with three todos each: memory, gates, deadlines, a purge and a drop. There is no peer. */
#include "net/io/time.h"
#include "perf/harness/stall_meter.h"
#include "perf/suites/suites.h"
#include "perf/workloads/todo_lists.h"

#include <glib.h>
#include <inttypes.h>
#include <stdio.h>

#define FEW_DUE 1000

struct fleet {
    struct side side;
    double adds_per_second;
    int64_t due_ms; /* for make_due() */
    uint32_t step;  /* between the drivers that it takes */
};

static void start_fleet(struct fleet *fleet, const struct settings *settings, const char *events)
{
    *fleet = (struct fleet){{settings}};
    target_start(&fleet->side.target, NULL, settings, (const char *[]){"--events", events, NULL});
    fleet->adds_per_second = todo_lists_fill(&fleet->side);
}

static void measure_gates(struct fleet *fleet)
{
    const struct settings *settings = fleet->side.settings;
    hotshelf *handle;
    if (hotshelf_attach(&handle, fleet->side.target.dir, NULL))
        bench_fail("%s", hotshelf_message(handle));
    unsigned short random[3] = {1, 2, (uint16_t)settings->seed};
    todo_lists_time_gates(handle, &fleet->side,
                          random); /* maps the pages, and sizes the handle's buffers */
    uint64_t allocations = bench_allocations();
    VERIFY(allocations > 0);
    double times_ns[ROUNDS_MAX];
    for (size_t round = 0; round < settings->rounds; round++)
        times_ns[round] = todo_lists_time_gates(handle, &fleet->side, random);
    allocations = bench_allocations() - allocations;
    printf("gate check, attached: %.0f ns, with %" PRIu64 " allocations in all\n",
           bench_quantile(times_ns, settings->rounds, 0.5), allocations);
    hotshelf_close(handle);
}

static void make_due(void *context, uint64_t serial, struct load_request *request)
{
    const struct fleet *fleet = context;
    uint32_t driver = (uint32_t)serial * fleet->step;
    LOAD_SET(request, "TODO.UPDATE", todo_lists_driver(&fleet->side, request->names[0], driver),
             hotshelf_arg(hotshelf_str(fleet->step == 1 ? "training" : "survey")),
             todo_lists_ref(request->names[1], driver), WORD("DUE"),
             hotshelf_arg_integer(fleet->due_ms));
}

static int64_t newest_event(struct fleet *fleet)
{
    return hotshelf_field(target_call(&fleet->side.target, "EVENTS.INFO todo"), "newest")->integer;
}

/* Gives `count` drivers one deadline, soon after they all have it. Returns the newest event. */
static int64_t set_deadline(struct fleet *fleet, uint32_t count)
{
    fleet->step = fleet->side.settings->users / count;
    fleet->due_ms = time_wall_ms() + 2000 + (int64_t)(6000 * (count / fleet->adds_per_second));
    load_run(&fleet->side.target, fleet->side.settings,
             &(struct load){fleet, make_due, todo_lists_check_open}, count);
    return newest_event(fleet);
}

static int check_expired(void *context, const hotshelf_event *event)
{
    int64_t *left = context;
    hotshelf_todo todo;
    hotshelf_todo_of(event->record, &todo);
    VERIFY(todo.state == HOTSHELF_TODO_EXPIRED && todo.due <= event->time);
    return --*left == 0;
}

static void receive_expiries(struct fleet *fleet, int64_t position, int64_t count)
{
    hotshelf *handle = fleet->side.target.handle;
    if (hotshelf_events_follow(handle, "todo", (hotshelf_bytes){0}, &position, 600000,
                               check_expired, &count))
        bench_fail("%s", hotshelf_message(handle));
    VERIFY(count == 0);
}

static void measure_few_due(struct fleet *fleet)
{
    uint32_t count = MIN(FEW_DUE, fleet->side.settings->users / 2);
    receive_expiries(fleet, set_deadline(fleet, count), count);
    printf("%u due among %u due later: the last event was received after %" PRId64 " ms\n", count,
           fleet->side.settings->users, time_wall_ms() - fleet->due_ms);
}

static void measure_all_due(struct fleet *fleet)
{
    struct target *target = &fleet->side.target;
    uint32_t count = fleet->side.settings->users;
    int64_t position = set_deadline(fleet, count);
    int64_t rest_ms = fleet->due_ms - time_wall_ms() - 100;
    VERIFY(rest_ms > 0);
    g_usleep((gulong)rest_ms * 1000);
    struct stall_meter meter;
    stall_meter_start(&meter, target);
    while (newest_event(fleet) < position + count) /* a reader cannot begin beyond the newest */
        g_usleep(2000);
    receive_expiries(fleet, position + count - 1, 1);
    int64_t sweep_ms = time_wall_ms() - fleet->due_ms;
    printf("%u due at once: the last event was received after %" PRId64 " ms\n", count, sweep_ms);
    stall_meter_report(&meter, "meanwhile");
    stall_meter_report_idle(target, sweep_ms);
    receive_expiries(fleet, position, count);
}

static void measure_purge(struct fleet *fleet)
{
    struct target *target = &fleet->side.target;
    char text[NAME_SIZE];
    VERIFY(hotshelf_user_erase(target->handle, todo_lists_driver(&fleet->side, text, 0).bytes) ==
           0);
    struct stall_meter meter;
    stall_meter_start(&meter, target);
    int64_t start_ms = time_steady_ms();
    target_call(target, "CLOCK.SET 1970-01-02T00:00:00Z");
    while (target_info(target, "erasures_pending") > 0)
        g_usleep(5000);
    printf("the purge of an erased driver: %" PRId64 " ms\n", time_steady_ms() - start_ms);
    stall_meter_report(&meter, "meanwhile");
}

static void measure_removals(const struct settings *settings)
{
    struct fleet fleet = {{settings}};
    struct target *target = &fleet.side.target;
    target_start(target, NULL, settings, (const char *[]){"--clock", "manual", NULL});
    todo_lists_fill(&fleet.side);
    measure_purge(&fleet);
    int64_t events = newest_event(&fleet);
    struct stall_meter meter;
    stall_meter_start(&meter, target);
    int64_t start_ms = time_steady_ms();
    target_call(target, "TODO.DROP %ssurvey", settings->tag);
    target_call(target, "TODO.DEFINE %ssurvey", settings->tag); /* this waits for the drop to end */
    printf("dropping a kind that every driver has: %" PRId64 " ms\n", time_steady_ms() - start_ms);
    stall_meter_report(&meter, "meanwhile");
    VERIFY(newest_event(&fleet) == events + settings->users - 1);
    target_stop(target);
}

void todo_bench(const struct settings *settings)
{
    struct fleet fleet;
    start_fleet(&fleet, settings, "1");
    printf("\ntodos added: %.0f a second\n", fleet.adds_per_second);
    printf("memory per todo, events aside: %.1f bytes\n",
           (double)target_info(&fleet.side.target, "used_memory") / TODOS_EACH / settings->users);
    measure_gates(&fleet);
    target_stop(&fleet.side.target);

    char *events = g_strdup_printf("%u", settings->users);
    start_fleet(&fleet, settings, events);
    measure_few_due(&fleet);
    measure_all_due(&fleet);
    target_stop(&fleet.side.target);
    g_free(events);
    measure_removals(settings);
}
