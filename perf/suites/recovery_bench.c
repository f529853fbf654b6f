/* Checkpoints of a large mixed state, what they cost the clients, and starts after kill -9. */
#include "perf/harness/load.h"
#include "perf/harness/stall_meter.h"

#include "net/io/time.h"
#include "perf/suites/suites.h"

#include <glib.h>
#include <inttypes.h>
#include <stdio.h>

#define SPREAD 1000000
#define SCATTER 2654435761U /* a prime, to bring members in out of order */
#define PER_USER 2          /* todos, grants and members of the set; twice that of the board */

enum { MEMBERS, SET, TODOS, GRANTS, PARTS };

struct data {
    const struct settings *settings;
    struct target target;
    unsigned short random[3];
    int part;
};

static uint32_t size_of(const struct data *data, int part)
{
    return data->settings->users * PER_USER * (part == MEMBERS ? 2 : 1);
}

static void make_record(void *context, uint64_t serial, struct load_request *request)
{
    struct data *data = context;
    uint32_t number = (uint32_t)(serial * SCATTER % size_of(data, data->part));
    hotshelf_value score = hotshelf_arg_integer(1 + bench_random(data->random, SPREAD));
    bool is_member = data->part <= SET;
    hotshelf_value name =
        bench_name(request->names[0],
                   is_member ? "courier:" : "user:", is_member ? number : number / PER_USER);
    if (data->part == MEMBERS)
        LOAD_SET(request, "BOARD.RECORD", WORD("riders"), name, WORD("METRICS"), WORD("score"),
                 score);
    else if (data->part == SET)
        LOAD_SET(request, "ZADD", WORD("set"), score, name);
    else if (data->part == TODOS)
        LOAD_SET(request, "TODO.ADD", name, WORD("task"),
                 bench_name(request->names[1], "ref-", number));
    else
        LOAD_SET(request, "COUPON.CLAIM", WORD("lunch"), name);
}

static void check_record(void *context, uint32_t subject, const hotshelf_value *reply)
{
    static const hotshelf_type types[PARTS] = {HOTSHELF_DECIMAL, HOTSHELF_INTEGER, HOTSHELF_MAP,
                                               HOTSHELF_MAP};
    (void)subject;
    VERIFY(reply->type == types[((const struct data *)context)->part]);
}

static double write_part(struct data *data, int part, uint64_t count)
{
    data->part = part;
    return load_run(&data->target, data->settings, &(struct load){data, make_record, check_record},
                    count);
}

static int64_t field_of(const hotshelf_value *map, const char *key)
{
    const hotshelf_value *field = hotshelf_field(map, key);
    VERIFY(field != NULL);
    return field->integer;
}

static int64_t top_score(struct target *target)
{
    return target_call(target, "BOARD.TOP riders 1")->list.items[0].list.items[2].decimal.units;
}

static void time_restart(struct data *data, const char *from)
{
    struct target *target = &data->target;
    int64_t log_bytes = target_info(target, "log_bytes_since_checkpoint");
    int64_t top = top_score(target);
    int64_t taken_ms = target_restart(target);
    VERIFY(top_score(target) == top);
    VERIFY(field_of(target_call(target, "BOARD.INFO riders"), "members") == size_of(data, MEMBERS));
    VERIFY(target_call(target, "ZCARD set")->integer == size_of(data, SET));
    VERIFY(field_of(target_call(target, "TODO.KINDS")->list.items, "open") == size_of(data, TODOS));
    VERIFY(field_of(target_call(target, "COUPON.INFO lunch"), "issued") == size_of(data, GRANTS));
    printf("a start after kill -9, from %s%" PRId64 " MB of log: %.2f s\n", from,
           log_bytes / 1000000, (double)taken_ms / 1000);
    fflush(stdout);
}

static void watch_quiet_checkpoint(struct data *data)
{
    struct target *target = &data->target;
    struct stall_meter meter;
    stall_meter_start(&meter, target);
    int64_t start_ms = time_steady_ms();
    target_call(target, "SAVE");
    int64_t taken_ms = time_steady_ms() - start_ms;
    printf("a checkpoint: %" PRId64 " MB in %.2f s\n",
           target_info(target, "checkpoint_bytes") / 1000000, (double)taken_ms / 1000);
    stall_meter_report(&meter, "meanwhile");
    stall_meter_report_idle(target, taken_ms);
}

/* Updates the board as fast as it can: for so many rounds or, with none, through a checkpoint. */
static uint32_t watch_saturated(struct data *data, uint32_t rounds)
{
    struct target *target = &data->target;
    struct stall_meter meter;
    stall_meter_start(&meter, target);
    if (rounds == 0)
        target_call(target, "BGSAVE");
    uint32_t done = 0;
    double rates = 0;
    for (; rounds ? done < rounds : target_info(target, "rdb_bgsave_in_progress") > 0; done++)
        rates += write_part(data, MEMBERS, 0);
    printf("a saturating writer %s: %.0f updates a second for %.1f s\n",
           rounds ? "alone" : "and a checkpoint", rates / MAX(done, 1),
           done * (double)data->settings->round_ms / 1000);
    stall_meter_report(&meter, "meanwhile");
    return MAX(done, 1);
}

void recovery_bench(const struct settings *settings)
{
    struct settings brief = *settings;
    brief.round_ms = MIN(brief.round_ms, 500);
    struct data data = {&brief, .random = {0, 0, (uint16_t)brief.seed}};
    static const char *const flags[] = {"--checkpoint-after", "1024G", NULL};
    target_start(&data.target, NULL, &brief, flags);
    target_call(&data.target, "BOARD.DEFINE riders SCALE 0");
    target_call(&data.target, "TODO.DEFINE task TTL 30d");
    target_call(&data.target, "COUPON.DEFINE lunch STOCK %u PERUSER %d AMOUNT 5 VALID 30d",
                size_of(&data, GRANTS), PER_USER);
    uint64_t records = 0;
    bench_progress("loading all three domains");
    for (int part = 0; part < PARTS; records += size_of(&data, part++))
        write_part(&data, part, size_of(&data, part));
    printf("\n%" PRIu64 " records and their events, in %" PRId64 " MB of memory\n", records,
           target_info(&data.target, "used_memory") / 1000000);
    time_restart(&data, "");
    watch_quiet_checkpoint(&data);
    time_restart(&data, "the checkpoint and ");
    write_part(&data, MEMBERS, 0); /* a new server has yet to touch its undo area */
    uint32_t rounds = watch_saturated(&data, 0);
    watch_saturated(&data, rounds);

    /* The most log that a server leaves by default, but for what comes during a checkpoint. */
    target_call(&data.target, "SAVE");
    while (target_info(&data.target, "log_bytes_since_checkpoint") <
           target_info(&data.target, "checkpoint_bytes"))
        write_part(&data, MEMBERS, 0);
    time_restart(&data, "the checkpoint and ");
    target_stop(&data.target);
}
