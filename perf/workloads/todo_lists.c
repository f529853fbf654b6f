#include "perf/workloads/todo_lists.h"

#include "net/io/time.h"

#include <math.h>

#define GATE_BATCH 1000

enum { SURVEY, TRAINING, DEPOSIT, LICENCE, KINDS };
enum { USER, KIND, REF, LEVEL, STATE, FIELDS = 13 };

/* A peer's todo, as list.lua reads it. */
struct __attribute__((packed)) packed_todo {
    uint8_t level, state;
    int32_t priority;
    double start, due, version, created;
};

static const struct {
    const char *name, *definition, *level;
    struct packed_todo packed;
} kinds[KINDS] = {
    {"survey", "", "normal", {HOTSHELF_NORMAL, .due = INFINITY, 1, 1.8e12}},
    {"training", " LEVEL timed TTL 30d", "timed", {HOTSHELF_TIMED, .due = 1e13, 1, 1.8e12}},
    {"deposit",
     " LEVEL blocking BLOCKS withdraw",
     "blocking",
     {HOTSHELF_BLOCKING, .due = INFINITY, 1, 1.8e12}},
    {"licence",
     " LEVEL blocking BLOCKS quote,grab",
     "blocking",
     {HOTSHELF_BLOCKING, .due = INFINITY, 1, 1.8e12}},
};

/* Of a driver's todos, in the order of adding, which is the reverse of the list's. */
static size_t kind_of(uint32_t driver, size_t todo)
{
    return todo == DEPOSIT && driver % BLOCKED_ONE_IN == 0 ? LICENCE : todo;
}

hotshelf_value todo_lists_driver(const struct side *side, char text[NAME_SIZE], uint32_t driver)
{
    return bench_name(text, side->prefix, driver);
}

hotshelf_value todo_lists_ref(char text[NAME_SIZE], uint32_t driver)
{
    return bench_name(text, "order:", driver % 1000000);
}

static void add_todo(const struct side *side, uint32_t driver, size_t todo,
                     struct load_request *request)
{
    const char *kind = kinds[kind_of(driver, todo)].name;
    stpcpy(stpcpy(request->names[2], side->settings->tag), kind);
    LOAD_SET(request, "TODO.ADD", todo_lists_driver(side, request->names[0], driver),
             WORD(request->names[2]), todo_lists_ref(request->names[1], driver));
}

static void make_add(void *context, uint64_t serial, struct load_request *request)
{
    const struct side *side = context;
    add_todo(side, (uint32_t)(serial % side->settings->users), serial / side->settings->users,
             request);
}

static void make_newcomers_add(void *context, uint64_t serial, struct load_request *request)
{
    struct side *side = context;
    side->newcomers += serial % TODOS_EACH == 0;
    add_todo(side, side->settings->users + side->newcomers, serial % TODOS_EACH, request);
}

void todo_lists_check_open(void *context, uint32_t subject, const hotshelf_value *reply)
{
    (void)context;
    (void)subject;
    VERIFY(value_is(value_field(reply, STATE), "open"));
}

static hotshelf_value packed_todo_of(size_t kind)
{
    return hotshelf_arg(
        (hotshelf_bytes){(const char *)&kinds[kind].packed, sizeof(struct packed_todo)});
}

static void make_hash(void *context, uint64_t serial, struct load_request *request)
{
    uint32_t driver = (uint32_t)serial;
    LOAD_SET(request, "HSET", todo_lists_driver(context, request->names[TODOS_EACH], driver));
    for (size_t todo = 0; todo < TODOS_EACH; todo++) {
        size_t kind = kind_of(driver, todo);
        char prefix[NAME_SIZE];
        stpcpy(stpcpy(prefix, kinds[kind].name), ":order:");
        request->args[request->count++] =
            bench_name(request->names[todo], prefix, driver % 1000000);
        request->args[request->count++] = packed_todo_of(kind);
    }
}

static void check_hash(void *context, uint32_t subject, const hotshelf_value *reply)
{
    (void)context;
    (void)subject;
    VERIFY(value_whole(reply) == TODOS_EACH);
}

double todo_lists_fill(struct side *side)
{
    const struct settings *settings = side->settings;
    bench_progress("loading %u drivers with %d todos each", settings->users, TODOS_EACH);
    side->prefix = bench_tagged(settings, "driver:");
    if (side->target.peer)
        return side_run(side, (struct load){.make = make_hash, .check = check_hash},
                        settings->users);
    for (size_t kind = 0; kind < KINDS; kind++)
        target_call(&side->target, "TODO.DEFINE %s%s%s", settings->tag, kinds[kind].name,
                    kinds[kind].definition);
    return side_run(side, (struct load){.make = make_add, .check = todo_lists_check_open},
                    (uint64_t)TODOS_EACH * settings->users);
}

static void make_list(void *context, uint64_t serial, struct load_request *request)
{
    (void)serial;
    struct side *side = context;
    request->subject = bench_key(side->settings, side->random, side->settings->users);
    hotshelf_value driver = todo_lists_driver(side, request->names[0], request->subject);
    if (side->script)
        LOAD_SET(request, "EVALSHA", WORD(side->script), WORD("2"), driver, WORD("paused"));
    else
        LOAD_SET(request, side->target.peer ? "HGETALL" : "TODO.LIST", driver);
}

static bool are_same(hotshelf_bytes a, hotshelf_bytes b)
{
    return bytes_equal((struct bytes){a.data, a.size}, (struct bytes){b.data, b.size});
}

static void check_stored(uint32_t driver, const hotshelf_value *reply)
{
    VERIFY(reply->list.count == 2 * TODOS_EACH);
    for (size_t todo = 0; todo < TODOS_EACH; todo++)
        VERIFY(are_same(value_field(reply, 2 * todo + 1)->bytes,
                        packed_todo_of(kind_of(driver, todo)).bytes));
}

static void check_list(void *context, uint32_t driver, const hotshelf_value *reply)
{
    const struct side *side = context;
    if (side->target.peer && !side->script) {
        check_stored(driver, reply);
        return;
    }
    char text[NAME_SIZE];
    hotshelf_bytes ref = todo_lists_ref(text, driver).bytes;
    VERIFY(reply->list.count == TODOS_EACH);
    for (size_t i = 0; i < TODOS_EACH; i++) {
        const hotshelf_value *todo = value_field(reply, i);
        VERIFY(todo->list.count == FIELDS && are_same(value_field(todo, REF)->bytes, ref));
        VERIFY(value_is(value_field(todo, LEVEL), kinds[TODOS_EACH - 1 - i].level));
    }
}

static void make_gate(void *context, uint64_t serial, struct load_request *request)
{
    (void)serial;
    struct side *side = context;
    request->subject = bench_key(side->settings, side->random, side->settings->users);
    LOAD_SET(request, "TODO.GATE", todo_lists_driver(side, request->names[0], request->subject),
             WORD("grab"));
}

static void check_gate(void *context, uint32_t driver, const hotshelf_value *reply)
{
    (void)context;
    VERIFY(reply->type == HOTSHELF_LIST && reply->list.count == (driver % BLOCKED_ONE_IN == 0));
}

double todo_lists_time_gates(hotshelf *handle, const struct side *side, unsigned short random[3])
{
    const struct settings *settings = side->settings;
    int64_t start_ns = time_ns(CLOCK_MONOTONIC);
    for (uint64_t checks = GATE_BATCH;; checks += GATE_BATCH) {
        for (int i = 0; i < GATE_BATCH; i++) {
            char text[NAME_SIZE];
            uint32_t driver = bench_random(random, settings->users);
            hotshelf_todo blocker;
            size_t count;
            VERIFY(hotshelf_todo_gate(handle, todo_lists_driver(side, text, driver).bytes,
                                      hotshelf_str("grab"), &blocker, 1, &count) == 0);
            VERIFY(count == (driver % BLOCKED_ONE_IN == 0));
        }
        int64_t elapsed_ns = time_ns(CLOCK_MONOTONIC) - start_ns;
        if (elapsed_ns >= settings->round_ms * 1000000)
            return (double)elapsed_ns / (double)checks;
    }
}

const struct load todo_lists_gates = {.make = make_gate, .check = check_gate};
const struct load todo_lists_reads = {.make = make_list, .check = check_list};
const struct load todo_lists_newcomers = {.make = make_newcomers_add,
                                          .check = todo_lists_check_open};
