/* The domain of what belongs to no other: the engine's time, CLOCK.SET, and jumps in ids. */
#include "engine/domains/clock/clock_commands.h"

#include "engine/checkpoint/saver.h"
#include "engine/core/clock.h"
#include "engine/core/writer.h"
#include "engine/domains/clock/ids_skipped.h"
#include "engine/tasks/scheduler.h"

#include <inttypes.h>

static const struct param set_params[] = {
    {.name = "time", .type = PARAM_TIME, .help = "The new time. It may not be earlier."}};

static hotshelf_status move_clock(struct call *call, int64_t time_ms)
{
    if (!call->root->manual_clock)
        return REFUSE(call, HOTSHELF_INVALID,
                      "the clock is real; start the server with --clock manual to set it");
    if (time_ms < call->now_ms)
        return REFUSE(call, HOTSHELF_INVALID,
                      "time %" PRId64 " is before the clock's %" PRId64
                      ", which never runs backwards",
                      time_ms, call->now_ms);
    call->now_ms = time_ms;
    return writer_step(call, HEAP_DELETE);
}

static hotshelf_status set_clock(struct call *call)
{
    int64_t time_ms = call->request->args[0].number;
    struct wait *wait = call->request->wait;
    hotshelf_status status = wait && wait->resumed ? HOTSHELF_OK : move_clock(call, time_ms);
    while (!status && scheduler_next_ms(call->writer) <= time_ms) {
        uint64_t effort = call->writer->effort;
        status = scheduler_run(call);
        /* Memory that has just gone to events comes back once they are on disk. */
        bool may_go_on = !status || call->writer->effort != effort ||
                         heap_awaits_publication(&call->writer->state.heap);
        if (may_go_on && wait && scheduler_next_ms(call->writer) <= time_ms) {
            wait->most_ms = UNSET;
            return command_wait(call);
        }
    }
    return status ? status : reply_ok(call->reply);
}

static hotshelf_status tell_time(struct call *call)
{
    int64_t now_ms = call->now_ms;
    reply_list(call->reply, 2);
    reply_word(call->reply, decimal_text((hotshelf_decimal){now_ms / SECOND_MS, 0}).text);
    reply_word(call->reply, decimal_text((hotshelf_decimal){now_ms % SECOND_MS * 1000, 0}).text);
    return HOTSHELF_OK;
}

const struct command clock_time = {
    .name = "TIME",
    .opcode = 0x000b,
    .flags = COMMAND_READ | COMMAND_TIMED | COMMAND_REDIS,
    .route = ROUTE_LOCAL,
    .run = tell_time,
    .help = "Replies the engine's time, in seconds and microseconds.",
    .example = "TIME",
};

static const struct command *const commands[] = {
    &(const struct command){
        .name = "CLOCK.SET",
        .opcode = 0x0101,
        .flags = COMMAND_WRITE | COMMAND_ADMIN,
        .route = ROUTE_LOCAL,
        PARAMS(set_params),
        .run = WRITER_ONLY(set_clock),
        .help = "Moves a manual clock forward, and does the work due by then.",
        .example = "CLOCK.SET 2030-01-01T00:00:00Z",
    },
};

static const struct fact_type *const facts[] = {&clock_moved, &clock_rewound, &ids_skipped};
static const struct fact_type *const records[] = {&clock_moved, &ids_skipped};

static void save(struct saver *saver, shm_ref ref, shm_ref subject)
{
    (void)subject;
    const struct root *root = saver_peek(saver, ref);
    saver_put(saver, &clock_moved, &(struct clock_moved){root->time_ms});
    if (root->ids_epoch > 0)
        saver_put(saver, &ids_skipped, &(struct ids_skipped){root->ids_epoch});
}

const struct command_group clock_commands = {.name = "clock", COMMANDS(commands)};

const struct domain clock_domain = {
    FACTS(facts),
    .saved = &(const struct saved_form){save, records, COUNT_OF(records)},
};
