/* The log and recovery over a simulated disk. The "facts" here are consecutive numbers. */
#include "engine/wal/log.h"
#include "support/disk.h"
#include "support/require.h"

#include <errno.h>

TestSuite(log, .timeout = 120);

struct counter {
    struct recovery_sink sink;
    uint64_t count;
};

static int count_numbers(struct recovery_sink *sink, const struct batch_header *header,
                         struct bytes facts)
{
    (void)header;
    struct counter *counter = OWNER_OF(sink, struct counter, sink);
    for (size_t at = 0; at < facts.size; at += sizeof counter->count)
        REQUIRE(*(const uint64_t *)(facts.data + at) == counter->count++);
    return 0;
}

static uint64_t reopen(struct disk *disk, struct log *log, struct recovery *recovery)
{
    struct counter counter = {{.replay = count_numbers}};
    struct failure failure;
    if (recovery_run(recovery, &disk->files, &counter.sink, &failure) ||
        log_open(log, &disk->files, recovery, recovery->start_file_number, &failure))
        cr_assert_fail("%s", failure.text);
    log_write(log);
    return counter.count;
}

static void append(struct log *log, uint64_t *next, uint32_t count)
{
    for (; count > 0; count--, ++*next, log->open_size += sizeof *next)
        memcpy(log_end(log), next, sizeof *next);
}

Test(log, a_power_cut_loses_nothing_synced_and_is_never_taken_for_damage)
{
    struct random random = RANDOM_FOR_THIS_TEST();
    uint32_t torn = 0;
    uint32_t most_files = 0;
    for (int life = 0; life < 20; life++) {
        struct disk disk;
        disk_init(&disk, &random);
        uint64_t synced = 0;
        for (int cut = 0; cut < 25; cut++) {
            struct log log;
            struct recovery recovery;
            uint64_t next = reopen(&disk, &log, &recovery);
            REQUIRE(next >= synced);
            torn += recovery.torn;
            most_files = MAX(most_files, recovery.end.file_number);
            uint64_t writing = synced = next;
            for (uint32_t steps = random_below(&random, cut % 3 ? 60 : 3); steps > 0; steps--) {
                append(&log, &next, random_below(&random, random_below(&random, 5) ? 300 : 9000));
                disk_finish_job(&disk);
                if (!log.writing) {
                    synced = writing;
                    writing = next;
                    log_write(&log);
                }
            }
            disk_crash(&disk, true);
            log_close(&log);
        }
        disk_destroy(&disk);
    }
    cr_assert(torn > 50 && most_files > 3, "%u torn tails, %u files", torn, most_files);
}

Test(log, damage_to_any_batch_but_the_last_is_refused_with_its_place)
{
    struct random random = RANDOM_FOR_THIS_TEST();
    struct disk disk;
    disk_init(&disk, &random);
    struct log log;
    struct recovery recovery;
    uint64_t next = reopen(&disk, &log, &recovery);
    struct {
        struct file_name name;
        uint64_t offset, size;
    } places[60];
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        places[i].name = batch_file_name(log.end.file_number);
        places[i].offset = log.job.offset;
        places[i].size = sizeof(struct batch_header) + log.end.last.size;
        while (disk.job_count > 0)
            disk_finish_job(&disk);
        append(&log, &next, random_below(&random, 20000));
        log_write(&log);
    }
    while (disk.job_count > 0)
        disk_finish_job(&disk);
    cr_assert_geq(log.end.file_number, 3);
    log_close(&log);

    for (size_t i = 0; i < COUNT_OF(places); i++) {
        struct buffer *file = disk_contents(&disk, places[i].name.text, false);
        char *byte = &file->data[places[i].offset + random_below(&random, places[i].size)];
        *byte ^= 1;
        struct failure failure;
        struct counter counter = {{.replay = count_numbers}};
        cr_assert_eq(recovery_run(&recovery, &disk.files, &counter.sink, &failure), -EBADMSG);
        char place[80];
        snprintf(place, sizeof place, "%.15s at offset %" PRIu64 ":", places[i].name.text,
                 places[i].offset);
        cr_assert(strstr(failure.text, place), "%s, not %s", failure.text, place);
        *byte ^= 1;
    }
    disk_destroy(&disk);
}

Test(log, a_disk_that_has_just_got_room_is_not_taken_for_full)
{
    struct random random = RANDOM_FOR_THIS_TEST();
    struct disk disk;
    disk_init(&disk, &random);
    struct log log;
    struct recovery recovery;
    reopen(&disk, &log, &recovery);
    while (disk.job_count > 0)
        disk_finish_job(&disk);
    int64_t now_ms = 1000;
    disk.capacity = disk_used_bytes(&disk);
    log_watch_disk(&log, now_ms);
    cr_assert(log.space.is_full);
    disk.capacity += 64 * MIB;
    log_watch_disk(&log, now_ms);
    cr_assert_not(log.space.is_full);
    log_close(&log);
    disk_destroy(&disk);
}
