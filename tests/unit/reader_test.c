/* A read on a front thread, which the writer overtakes. */
#include "engine/runtime/reader.h"
#include "net/protocol/resp.h"
#include "support/disk.h"
#include "support/lines.h"
#include "support/require.h"

#define MEMBERS (4 * PACER_STRIDE)

TestSuite(reader, .timeout = 120);

struct rig {
    struct random random;
    struct disk disk;
    struct engine engine;
    struct command_table table;
    struct pacer pacer;
    int laps_left;
};

static void write_and_publish(struct rig *rig, int member)
{
    char text[64];
    snprintf(text, sizeof text, "ZINCRBY z 1 m%d", member);
    struct line line;
    struct buffer out = {0};
    line_parse(&line, &rig->table, text);
    REQUIRE(engine_write(&rig->engine, &line.request, &(struct reply){&out, &resp2_format}) == 0);
    line_free(&line);
    buffer_free(&out);
    do {
        disk_finish_job(&rig->disk);
        REQUIRE(engine_commit(&rig->engine, &(struct failure){0}) == 0);
    } while (rig->disk.job_count > 0);
}

/* Writes until every view that has been taken so far is lapped. */
static void lap(struct pacer *pacer)
{
    struct rig *rig = OWNER_OF(pacer, struct rig, pacer);
    const struct shm_header *header = engine_segment(&rig->engine)->header;
    if (rig->laps_left-- <= 0)
        return;
    for (uint64_t view = header->published; header->horizon <= view;)
        write_and_publish(rig, MEMBERS - 1);
}

/* Returns whether the reader has answered, and then with what the writer itself does afterwards. */
static bool read_all(struct rig *rig, int laps)
{
    struct line line;
    struct buffer got = {0}, wanted = {0};
    line_parse(&line, &rig->table, "ZRANGE z 0 -1 WITHSCORES");
    struct engine_reader *reader = engine_reader_create();
    engine_reader_begin(reader, engine_segment(&rig->engine), 0,
                        (struct request *[]){&line.request}, 1);
    rig->laps_left = laps;
    hotshelf_status status;
    bool has_answered = engine_reader_run(
        reader, &line.request, &(struct reply){&got, &resp2_format, &rig->pacer}, &status);
    if (has_answered)
        engine_read(&rig->engine, &line.request, false, &(struct reply){&wanted, &resp2_format});
    REQUIRE(bytes_equal(buffer_from(&got, 0), buffer_from(&wanted, 0)));
    free(reader);
    line_free(&line);
    buffer_free(&got);
    buffer_free(&wanted);
    return has_answered;
}

Test(reader, tries_again_and_then_leaves_it_to_the_writer)
{
    struct rig *rig = calloc(1, sizeof *rig);
    rig->random = random_from(1);
    rig->pacer.yield = lap;
    disk_init(&rig->disk, &rig->random);
    command_table_init(&rig->table);
    REQUIRE(engine_open(&rig->engine, &(struct engine_options){{SHM_SIZE_MIN, 100}},
                        &rig->disk.files, &(struct recovery){0}, &(struct failure){0}) == 0);
    for (int member = 0; member < MEMBERS; member++)
        write_and_publish(rig, member);
    cr_assert(read_all(rig, 0));
    cr_assert(read_all(rig, 1));
    cr_assert_not(read_all(rig, INT32_MAX));
    engine_close(&rig->engine);
    disk_destroy(&rig->disk);
    free(rig);
}
