/* When an image, or its maker, has to give way. */
#include "engine/checkpoint/restore.h"
#include "engine/runtime/engine_image.h"
#include "engine/wal/checkpoint_file.h"
#include "support/disk.h"
#include "support/lines.h"
#include "support/require.h"

#define WRITES 1000 /* each a batch of its own, and together more than is preallocated */

static const struct engine_options options = {{SHM_SIZE_MIN, 100}};

static struct {
    struct random random;
    struct disk disk;
    struct engine engine;
    struct command_table table;
    int64_t now_ms;
} rig;

static void settle(void)
{
    engine_set_time(&rig.engine, DAY_MS, rig.now_ms += SECOND_MS);
    do {
        disk_finish_job(&rig.disk);
        engine_run_tasks(&rig.engine);
        REQUIRE(engine_commit(&rig.engine, &(struct failure){0}) == 0);
    } while (rig.disk.job_count > 0 || engine_tasks_due(&rig.engine));
}

static void write_once(void)
{
    struct line line;
    struct answer answer = {0};
    line_parse(&line, &rig.table, "ZINCRBY z 1 m");
    struct reply reply = answer_begin(&answer);
    cr_assert_eq(engine_write(&rig.engine, &line.request, &reply), HOTSHELF_OK);
    answer_free(&answer);
    line_free(&line);
    settle();
}

static void begin_image(void)
{
    rig.random = random_from(1);
    disk_init(&rig.disk, &rig.random);
    command_table_init(&rig.table);
    REQUIRE(engine_open(&rig.engine, &options, &rig.disk.files, &(struct recovery){0},
                        &(struct failure){0}) == 0);
    settle();
    write_once();
    checkpointer_request(&rig.engine.checkpointer);
    while (!engine_wants_image(&rig.engine, 0))
        settle();
    engine_begin_image(&rig.engine);
}

static void finish(void)
{
    engine_close(&rig.engine);
    disk_destroy(&rig.disk);
}

TestSuite(image, .init = begin_image, .fini = finish, .timeout = 120);

Test(image, it_gives_way_to_a_log_that_has_reached_a_quota)
{
    REQUIRE(restore_to_image(&options.state, &rig.disk.files, &(struct failure){0}) == 0);
    engine_end_image(&rig.engine, true);
    rig.disk.capacity = disk_used_bytes(&rig.disk);
    rig.disk.hides_capacity = true;
    for (int i = 0; i < WRITES && !engine_disk_is_full(&rig.engine); i++)
        write_once();
    cr_assert(engine_disk_is_full(&rig.engine));
    settle();
    settle();
    cr_assert_null(disk_contents(&rig.disk, IMAGE_NAME, false));
    cr_assert(engine_admits(&rig.engine));
}

/* The engine that replaced it would know nothing of the maker. */
Test(image, a_reload_waits_for_its_maker_to_end)
{
    settle();
    cr_assert(engine_idle(&rig.engine));
    engine_abandon(&rig.engine);
    cr_assert(!engine_idle(&rig.engine));
    settle();
    cr_assert(engine_image_is_unwanted(&rig.engine));
    engine_end_image(&rig.engine, false);
    settle();
    cr_assert(engine_idle(&rig.engine));
}
