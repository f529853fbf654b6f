/* A wall clock that steps back, while the engine runs and across a power cut. */
#include "support/disk.h"
#include "support/lines.h"
#include "support/require.h"

#define NOON_MS (20000 * DAY_MS + DAY_MS / 2)

TestSuite(clock, .timeout = 120);

struct rig {
    struct random random;
    struct disk disk;
    struct engine engine;
    struct command_table table;
    struct answer answer;
    int64_t steady_ms;
};

static void settle(struct rig *rig)
{
    do {
        disk_finish_job(&rig->disk);
        engine_run_tasks(&rig->engine);
        REQUIRE(engine_commit(&rig->engine, &(struct failure){0}) == 0);
    } while (rig->disk.job_count > 0 || engine_tasks_due(&rig->engine));
}

static void set_clock(struct rig *rig, int64_t wall_ms)
{
    engine_set_time(&rig->engine, wall_ms, ++rig->steady_ms);
    settle(rig);
}

static void start_at(struct rig *rig, int64_t wall_ms)
{
    REQUIRE(engine_open(&rig->engine, &(struct engine_options){{SHM_SIZE_MIN, 100}},
                        &rig->disk.files, &(struct recovery){0}, &(struct failure){0}) == 0);
    set_clock(rig, wall_ms);
}

/* No task runs afterwards. */
static void run(struct rig *rig, hotshelf_status wanted, const char *text)
{
    struct line line;
    line_parse(&line, &rig->table, text);
    struct reply reply = answer_begin(&rig->answer);
    hotshelf_status status = line.request.command->flags & COMMAND_READ
                                 ? engine_read(&rig->engine, &line.request, false, &reply)
                                 : engine_write(&rig->engine, &line.request, &reply);
    cr_assert_eq(status, wanted, "%s: %s", text, hotshelf_status_word(status));
    line_free(&line);
}

static void expect(struct rig *rig, hotshelf_status wanted, const char *text)
{
    run(rig, wanted, text);
    settle(rig);
}

/* Runs the set-up at noon, lets a day pass, and expects the same of a command ever after. */
static void expect_no_way_back(const char *const *set_up, const char *next_day,
                               hotshelf_status wanted, const char *command)
{
    struct rig *rig = calloc(1, sizeof *rig);
    rig->random = random_from(1);
    disk_init(&rig->disk, &rig->random);
    command_table_init(&rig->table);
    start_at(rig, NOON_MS);
    for (; *set_up; set_up++)
        expect(rig, HOTSHELF_OK, *set_up);
    set_clock(rig, NOON_MS + DAY_MS);
    if (next_day)
        expect(rig, HOTSHELF_OK, next_day);
    for (int life = 0; life < 3; life++) {
        set_clock(rig, NOON_MS - life * DAY_MS);
        expect(rig, wanted, command);
        if (life == 1)
            checkpointer_request(&rig->engine.checkpointer);
        settle(rig);
        disk_crash(&rig->disk, true);
        engine_close(&rig->engine);
        start_at(rig, NOON_MS);
    }
    engine_close(&rig->engine);
    answer_free(&rig->answer);
    disk_destroy(&rig->disk);
    free(rig);
}

#define SET_UP(...) ((const char *const[]){__VA_ARGS__, NULL})

Test(clock, gives_no_second_daily_allowance)
{
    expect_no_way_back(SET_UP("COUPON.DEFINE c STOCK 9 AMOUNT 1 PERUSER 9 PERDAY 1"),
                       "COUPON.CLAIM c ann", HOTSHELF_USER_DAY_LIMIT, "COUPON.CLAIM c ann");
    expect_no_way_back(SET_UP("COUPON.DEFINE c STOCK 9 AMOUNT 1 DAYSTOCK 1"), "COUPON.CLAIM c ann",
                       HOTSHELF_DAY_SOLD_OUT, "COUPON.CLAIM c bob");
}

Test(clock, revives_no_coupon_though_its_end_changed_nothing)
{
    expect_no_way_back(SET_UP("COUPON.DEFINE c STOCK 9 AMOUNT 1 END 2024-10-04T13:00:00Z"), NULL,
                       HOTSHELF_ENDED, "COUPON.CLAIM c ann");
}

Test(clock, revives_no_grant_todo_key_or_period)
{
    expect_no_way_back(SET_UP("COUPON.DEFINE c STOCK 9 AMOUNT 1 VALID 1h", "COUPON.CLAIM c ann"),
                       NULL, HOTSHELF_EXPIRED, "COUPON.USE ann order GRANTS 1");
    expect_no_way_back(SET_UP("TODO.DEFINE k TTL 1h", "TODO.ADD ann k r"), NULL, HOTSHELF_CONFLICT,
                       "TODO.DONE ann k r");
    expect_no_way_back(SET_UP("ZADD z 1 m", "EXPIRE z 60"), NULL, HOTSHELF_ERR, "RENAME z y");
    expect_no_way_back(SET_UP("BOARD.DEFINE b PERIOD day"), NULL, HOTSHELF_LATE,
                       "BOARD.SET b ann PERIOD 2024-10-04 METRICS score 1");
}

/* The grant departs while its wallet's deadline is still the present, and so not yet swept. */
Test(clock, a_rewind_leaves_no_departed_grant_waiting_for_a_later_time)
{
    struct rig *rig = calloc(1, sizeof *rig);
    rig->random = random_from(1);
    disk_init(&rig->disk, &rig->random);
    command_table_init(&rig->table);
    start_at(rig, NOON_MS + 7 * DAY_MS);
    expect(rig, HOTSHELF_OK, "COUPON.DEFINE c STOCK 9 AMOUNT 1 PERUSER 9 KEEP 0s");
    expect(rig, HOTSHELF_OK, "COUPON.CLAIM c ann");
    run(rig, HOTSHELF_OK, "COUPON.USE ann order GRANTS 1");
    run(rig, HOTSHELF_OK, "COUPON.DEFINE c STOCK 9 AMOUNT 1 PERUSER 9 KEEP 1h");
    engine_rewind(&rig->engine);
    engine_set_time(&rig->engine, NOON_MS, ++rig->steady_ms);
    REQUIRE(engine_commit(&rig->engine, &(struct failure){0}) == 0);
    cr_assert_eq(rig->engine.writer.state.root->time_ms, NOON_MS);
    settle(rig);
    const char *fault = state_check(&rig->engine.writer.state);
    cr_assert_null(fault, "%s", fault);
    engine_close(&rig->engine);
    answer_free(&rig->answer);
    disk_destroy(&rig->disk);
    free(rig);
}
