#include "fuzz/database.h"

#include "engine/command/command_table.h"
#include "engine/domains/todo/commands/todo_handlers.h"
#include "engine/domains/todo/model/run.h"
#include "engine/runtime/engine_private.h"
#include "engine/runtime/replica.h"
#include "engine/tasks/scheduler.h"
#include "fuzz/fuzz.h"
#include "fuzz/replies.h"
#include "net/protocol/resp.h"
#include "support/random.h"

#define OWN_ENGINE_SHARE 64 /* one input in so many */
#define RUN_NUMBER_MAX 99
#define EVENTS_KEPT 32
#define MEMBERS 130 /* beyond a small set, a tree's leaf, and a ZSCAN in one round */

struct database {
    struct engine engine;
    const struct reply_format *format;
    bool in_exec;
    struct writer_savepoint savepoint;
};

/* Scenarios bring their own small data. This is what an input would take too long to build. */
static const char *const definitions[] = {
    "TODO.DEFINE many TTL 1h",
    "BOARD.DEFINE many METRIC score sum METRIC x max SCORE score+x",
    "COUPON.DEFINE many STOCK 1000 PERCENT 12.5 PERUSER 50",
    "COUPON.SCOPE many STORES 2 many s PRODUCTS 2 a b",
};

static struct command_table table;
static struct database shared, own;
static struct bytes first_facts;
static struct buffer out, out_again;

static void create_state(struct state *state)
{
    struct state_options options = {
        .memory_bytes = SHM_SIZE_MIN, .events_kept = EVENTS_KEPT, .manual_clock = true};
    INVARIANT(state_create(state, &options, &(struct failure){0}) == 0);
    /* Under a random secret, a finding might not come again. */
    struct random random = random_from(1);
    for (size_t i = 0; i < SHM_SECRET_SIZE; i++)
        state->heap.segment.header->hash_secret[i] = (uint8_t)random_below(&random, 256);
}

static void check_state(struct state *state)
{
    const char *fault = state_check(state);
    if (fault)
        fail_invariant(__FILE__, __LINE__, fault);
}

static void publish(struct writer *writer)
{
    heap_publish(&writer->state.heap, heap_seal(&writer->state.heap));
}

static void replay(struct state *state, struct bytes facts)
{
    INVARIANT(state_replay(state, &facts) == 0);
}

/* The log is a buffer that is never written out, and serves each engine in this place in turn. */
static void open_engine(struct engine *engine)
{
    uint8_t *log = engine->writer.log.open ? engine->writer.log.open : malloc(LOG_BATCH_MAX);
    INVARIANT(log);
    *engine = (struct engine){.writer.log = {.open = log, .space.batch_max = LOG_BATCH_MAX}};
    INVARIANT(writer_init(&engine->writer) == 0);
    scheduler_init(&engine->scheduler, &engine->writer);
    create_state(&engine->writer.state);
    replay(&engine->writer.state, first_facts);
    publish(&engine->writer);
}

static struct bytes facts_of(const struct log *log)
{
    return (struct bytes){(const char *)log_end(log) - log->open_size, log->open_size};
}

/* What the table alone makes of a request, for a command that has a binder of its own. */
struct plain_binding {
    hotshelf_status status;
    struct request request;
    hotshelf_value values[64];
};

static void bind_plainly(const struct command *command, struct frame frame,
                         struct plain_binding *plain)
{
    struct command row = *command;
    row.bind = NULL;
    memcpy(plain->values, frame.values, frame.count * sizeof *frame.values);
    plain->status =
        command_bind(&row, plain->values, frame.count, &plain->request, &(struct refusal){0});
}

static void compare_bindings(const struct request *request, const struct plain_binding *plain)
{
    const struct command *command = request->command;
    INVARIANT(request->given == plain->request.given &&
              request->item_count == plain->request.item_count);
    INVARIANT(memcmp(request->args, plain->request.args,
                     command->param_count * sizeof *request->args) == 0);
    for (size_t i = 0; i < request->item_count * command->params[command->param_count - 1].width;
         i++) {
        const hotshelf_value *a = &request->items[i];
        const hotshelf_value *b = &plain->request.items[i];
        INVARIANT(a->type == b->type && a->integer == b->integer);
        INVARIANT(a->type == HOTSHELF_BYTES ? a->bytes.size == b->bytes.size
                                            : a->decimal.scale == b->decimal.scale);
    }
}

static bool bind_frame(struct frame frame, struct request *request, struct reply *reply)
{
    const struct command *command = command_table_find_opcode(&table, frame.opcode);
    if (frame.opcode == OPCODE_BY_NAME && frame.count > 0 && frame.values->type == HOTSHELF_BYTES) {
        hotshelf_bytes name = frame.values++->bytes;
        frame.count--;
        command = command_table_find_name(&table, (struct bytes){name.data, name.size});
    }
    if (!command)
        return false;
    struct refusal refusal;
    struct plain_binding plain;
    bool compares = command->bind && frame.count <= COUNT_OF(plain.values);
    if (compares)
        bind_plainly(command, frame, &plain);
    hotshelf_status status = command_bind(command, frame.values, frame.count, request, &refusal);
    INVARIANT(!compares || status == plain.status);
    if (compares && !status)
        compare_bindings(request, &plain);
    if (status) {
        reply_error(reply, refusal.text);
        reply_check(reply, status);
    }
    return !status;
}

static void populate(void)
{
    struct buffer script = {0};
    for (size_t i = 0; i < COUNT_OF(definitions); i++)
        buffer_printf(&script, "%s\n", definitions[i]);
    for (int i = 0; i < MEMBERS; i++) {
        buffer_printf(&script, "ZADD many %d m%d\n", i / 2, i);
        if (i % 2 == 0)
            buffer_printf(&script, "BOARD.RECORD many m%d GROUP g METRICS score %d\n", i, i / 4);
        if (i % 8 == 0)
            buffer_printf(&script, "TODO.ADD many many m%d\nCOUPON.CLAIM many many\n", i);
    }
    static hotshelf_value values[REQUEST_VALUES_MAX];
    static char text[INLINE_BYTES_MAX];
    struct reply reply = {&out, &resp3_format};
    struct frame frame;
    for (size_t at = 0; at < script.size; at += frame.size) {
        struct request request;
        INVARIANT(resp_decode_request(buffer_from(&script, at), &(struct resp_progress){0},
                                      &(struct arena){values, text}, &frame,
                                      &(struct refusal){0}) == DECODED_REQUEST);
        INVARIANT(bind_frame(frame, &request, &reply));
        INVARIANT(engine_write(&shared.engine, &request, &reply) == HOTSHELF_OK);
        publish(&shared.engine.writer);
    }
    buffer_free(&script);
}

struct database *database_begin(struct bytes input, const struct reply_format *format)
{
    if (!first_facts.data) {
        command_table_init(&table);
        open_engine(&shared.engine);
        populate();
        first_facts = facts_of(&shared.engine.writer.log);
    }
    if (fuzz_hash(input) % OWN_ENGINE_SHARE == 0) {
        own.format = format;
        open_engine(&own.engine);
        return &own;
    }
    struct writer *writer = &shared.engine.writer;
    writer->exhausted.status = HOTSHELF_OK;
    memset(writer_private(writer, DOMAIN_BOARD), 0, state_domains[DOMAIN_BOARD - 1]->private_size);
    shared.format = format;
    shared.in_exec = true;
    shared.savepoint = writer_begin(writer);
    return &shared;
}

/* What the server does between two turns. False if the tasks found no room. */
static bool end_turn(struct engine *engine)
{
    struct writer *writer = &engine->writer;
    publish(writer);
    struct refusal refusal;
    hotshelf_status status = scheduler_run(&(struct call){.view = &writer->state.heap.latest,
                                                          .root = writer->state.root,
                                                          .now_ms = engine_now_ms(engine),
                                                          .writer = writer,
                                                          .refusal = &refusal});
    publish(writer);
    return !status;
}

static void run_once(struct engine *engine, const struct request *request, struct reply *reply)
{
    buffer_rewind(reply->out, 0);
    hotshelf_status status = request->command->flags & COMMAND_READ
                                 ? engine_read(engine, request, true, reply)
                                 : engine_write(engine, request, reply);
    reply_check(reply, status);
}

static void run_in_turns(struct engine *engine, struct request request, struct reply *reply)
{
    struct writer *writer = &engine->writer;
    struct wait wait = {0};
    request.wait = &wait;
    run_once(engine, &request, reply);
    while (wait.wanted) {
        /* No other client will come, so only the tasks can end a wait for big work. */
        INVARIANT(!wait.for_futures || scheduler_next_ms(writer) <= engine_now_ms(engine));
        if (!end_turn(engine))
            break;
        wait.wanted = false;
        wait.resumed = true;
        request.wait = wait.most_ms == UNSET && (wait.for_futures || !wait.for_keys) ? &wait : NULL;
        run_once(engine, &request, reply);
    }
    future_abandon(writer->futures, &wait);
}

/* An attached reader copies out what the server reads in place, and must reply the same. */
static void read_as_attached(struct engine *engine, const struct request *request,
                             const struct reply *served)
{
    struct view view = view_published(&engine->writer.state.heap.segment);
    buffer_rewind(&out_again, 0);
    command_read(&view, request, 0, &(struct reply){&out_again, served->format}, NULL);
    INVARIANT(!view.lapped);
    INVARIANT(bytes_equal(buffer_from(&out_again, 0), buffer_from(served->out, 0)));
}

/* A ticket holds a hash that a fuzzer would not guess, so a run's number stands for its ticket. */
static void fill_in_ticket(struct request *request)
{
    enum { TICKET = TODO_KIND + 1 };
    union arg *args = request->args;
    if (request->command == &todo_sync && args[TICKET].number <= RUN_NUMBER_MAX)
        args[TICKET].number =
            run_ticket(args[TICKET].number, args[TODO_USER].text, args[TODO_KIND].text);
}

void database_run(struct database *database, struct frame frame)
{
    struct engine *engine = &database->engine;
    struct reply reply = {&out, database->format};
    struct request request;
    buffer_rewind(&out, 0);
    if (!bind_frame(frame, &request, &reply))
        return;
    fill_in_ticket(&request);
    engine_probe(engine, &(struct request *){&request}, 1);
    if (database->in_exec) {
        /* An exhaustion ends an EXEC, and may leave work half done for the rollback. */
        if (!engine->writer.exhausted.status)
            run_once(engine, &request, &reply);
        return;
    }
    run_in_turns(engine, request, &reply);
    if (request.command->flags & COMMAND_READ)
        read_as_attached(engine, &request, &reply);
    end_turn(engine);
}

static void check_recovery(const struct log *log)
{
    struct state state;
    create_state(&state);
    replay(&state, first_facts);
    replay(&state, facts_of(log));
    check_state(&state);
    state_destroy(&state);
}

void database_end(struct database *database)
{
    struct writer *writer = &database->engine.writer;
    if (database->in_exec) {
        writer_end(writer, database->savepoint, false);
        publish(writer);
        return;
    }
    check_state(&writer->state);
    check_recovery(&writer->log);
    futures_destroy(writer->futures);
    writer_destroy(writer);
    state_destroy(&writer->state);
    /* A fault here was left by the rollback of some earlier input. */
    check_state(&shared.engine.writer.state);
}
