#include "engine/checkpoint/loader.h"
#include "engine/checkpoint/saver.h"
#include "engine/core/writer.h"
#include "engine/domains/events/model/topics.h"
#include "engine/values/uint48.h"
#include "shm/containers/stream.h"
#include "support/heaps.h"
#include "support/lines.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

TestSuite(stream, .timeout = 120);

/* A record follows from its number and the seed, so the model is just the range that is kept. */
static struct bytes make_record(uint64_t seed, uint64_t number, char room[STREAM_RECORD_MAX])
{
    struct random random = random_from(seed + number * 2654435761U);
    bool large = number / 700 % 4 == 3 || random_below(&random, 200) == 0;
    size_t size = random_below(&random, large ? STREAM_RECORD_MAX + 200 : 90);
    size = MIN(size, STREAM_RECORD_MAX);
    return (struct bytes){memset(room, (int)(number % 251), size), size};
}

static void expect_records(struct view *view, shm_ref root, uint64_t seed, uint64_t after,
                           uint64_t newest)
{
    struct stream copy;
    const struct stream *stream = view_fetch(view, root, sizeof copy, &copy);
    struct stream_cursor cursor;
    char room[STREAM_RECORD_MAX];
    stream_open(&cursor, view, stream, after);
    for (uint64_t number = after + 1; number <= newest; number++) {
        struct bytes record = stream_next(&cursor);
        REQUIRE(record.data && bytes_equal(record, make_record(seed, number, room)));
    }
    REQUIRE(!stream_next(&cursor).data && !view->lapped);
}

static void append(struct heap *heap, shm_ref root, struct bytes record, uint64_t keep)
{
    REQUIRE(heap_reserve(heap, HEAP_GROW) == 0);
    struct stream *stream = heap_edit(heap, root);
    stream_drop(stream, stream->newest + 1 - MIN(stream->newest + 1, keep));
    stream_append(heap, stream, record);
}

static void run_stream(uint64_t seed, uint64_t keep)
{
    struct random random = random_from(seed);
    struct heap heap;
    shm_ref root = open_heap(&heap, 256 * MIB, sizeof(struct stream));
    const struct stream *stream = heap_peek(&heap, root);
    char room[STREAM_RECORD_MAX];
    for (uint64_t newest = 0; newest < 30000;) {
        struct view before = view_published(&heap.segment);
        uint64_t newest_before = newest;
        for (uint32_t count = random_below(&random, 300); count > 0; count--)
            append(&heap, root, make_record(seed, ++newest, room), keep);
        struct heap_savepoint savepoint = heap_begin(&heap);
        for (uint32_t count = random_below(&random, 200); count > 0; count--)
            append(&heap, root, BYTES("a record that is rolled back, and never seen by anyone"),
                   keep);
        heap_roll_back(&heap, savepoint);

        expect_records(&before, root, seed, newest_before - MIN(newest_before, keep),
                       newest_before);
        publish(&heap);
        REQUIRE(stream->newest == newest && stream->dropped == newest - MIN(newest, keep));
        struct view view = view_published(&heap.segment);
        expect_records(&view, root, seed, newest - random_below(&random, MIN(newest, keep) + 1),
                       newest);
        REQUIRE(stream->blocks.count <= keep + 2);
    }
    struct audit audit;
    begin_audit(&audit, &heap);
    stream_check(&audit, stream);
    expect_sound(audit_end(&audit));
    heap_destroy(&heap);
}

Test(stream, keeps_its_last_records_and_shows_each_view_its_own)
{
    uint64_t seed = random_seed(__func__);
    const uint64_t keeps[] = {1, 7, 2000};
    for (size_t i = 0; i < COUNT_OF(keeps); i++)
        run_stream(seed, keeps[i]);
}

/* The topics' streams, whose ids can jump. Commands run on a writer whose log goes nowhere. */

struct bench {
    struct writer writer;
    struct command_table table;
    struct answer answer;
    struct refusal refusal;
    struct wait wait;
    const hotshelf_value *reply;
};

static struct bench *open_bench(uint64_t keep)
{
    struct bench *bench = calloc(1, sizeof *bench);
    struct failure failure;
    struct state_options options = {64 * MIB, keep, true};
    REQUIRE(bench && state_create(&bench->writer.state, &options, &failure) == 0);
    REQUIRE(writer_init(&bench->writer) == 0 && (bench->writer.log.open = malloc(MIB)));
    bench->writer.log.space.batch_max = MIB;
    command_table_init(&bench->table);
    return bench;
}

static void close_bench(struct bench *bench)
{
    expect_sound(state_check(&bench->writer.state));
    writer_destroy(&bench->writer);
    state_destroy(&bench->writer.state);
    answer_free(&bench->answer);
    free(bench->writer.log.open);
    free(bench);
}

__attribute__((format(printf, 2, 3))) static hotshelf_status run(struct bench *bench,
                                                                 const char *format, ...)
{
    char text[200];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    struct line line;
    line_parse(&line, &bench->table, text);
    bench->wait = (struct wait){0};
    line.request.wait = &bench->wait;
    struct state *state = &bench->writer.state;
    struct reply reply = answer_begin(&bench->answer);
    bench->writer.log.open_size = 0;
    hotshelf_status status =
        command_run(&(struct call){&line.request, &reply, &state->heap.latest, state->root,
                                   .writer = &bench->writer, .refusal = &bench->refusal});
    bench->reply = status ? NULL : answer_decode(&bench->answer);
    line_free(&line);
    return status;
}

static void skip(struct bench *bench, uint64_t count)
{
    REQUIRE(heap_reserve(&bench->writer.state.heap, HEAP_UPKEEP) == 0);
    topics_skip(&bench->writer.state, count);
}

static uint64_t digest_of(struct bench *bench)
{
    uint64_t digest;
    REQUIRE(saver_digest(bench->writer.state.heap.latest, &digest) == 0);
    return digest;
}

static struct bench *through_checkpoint(struct bench *bench)
{
    struct bench *loaded = open_bench(bench->writer.state.events_kept);
    uint8_t *records = malloc(MIB + SAVER_OVERRUN);
    uint8_t *end = records;
    struct saver saver;
    saver_open(&saver, bench->writer.state.heap.latest);
    REQUIRE(records && saver_run(&saver, &end, records + MIB, MIB) == 0);
    saver_close(&saver);
    struct loader loader;
    loader_init(&loader, &loaded->writer.state);
    REQUIRE(loader_load(&loader, (struct bytes){(char *)records, (size_t)(end - records)}) == 0);
    REQUIRE(loader_finish(&loader) == 0 && digest_of(loaded) == digest_of(bench));
    free(records);
    close_bench(bench);
    return loaded;
}

#define ROUNDS 400

/* The model of a topic: the id of every event that it has had. */
struct ids {
    int64_t each[3 * ROUNDS];
    size_t count, dropped;
    int64_t last; /* given or skipped */
};

static size_t count_up_to(const struct ids *ids, int64_t id)
{
    size_t count = 0;
    while (count < ids->count && ids->each[count] <= id)
        count++;
    return count;
}

static void expect_read(struct bench *bench, const struct ids *ids, int64_t after, bool as_consumer)
{
    size_t first = count_up_to(ids, after);
    hotshelf_status status = as_consumer
                                 ? run(bench, "EVENTS.READ todo AS c COUNT 5")
                                 : run(bench, "EVENTS.READ todo AFTER %" PRId64 " COUNT 5", after);
    if (first < ids->dropped) {
        char message[100];
        snprintf(message, sizeof message,
                 "GAP event %" PRId64 " is gone; the oldest kept is %" PRId64, ids->each[first],
                 ids->each[ids->dropped]);
        REQUIRE(status == HOTSHELF_GAP && strcmp(bench->refusal.text, message) == 0);
        return;
    }
    REQUIRE(!status && bench->reply->list.count == MIN(5, ids->count - first));
    for (size_t i = 0; i < bench->reply->list.count; i++)
        REQUIRE(answer_field(&bench->reply->list.items[i], "id")->integer == ids->each[first + i]);
}

static void expect_position(struct bench *bench, const struct ids *ids, int64_t id)
{
    expect_read(bench, ids, id, false);
    REQUIRE(!run(bench, "EVENTS.FORGET todo c") && !run(bench, "EVENTS.ACK todo c %" PRId64, id));
    expect_read(bench, ids, id, true);
    REQUIRE(!run(bench, "EVENTS.INFO todo"));
    const hotshelf_value *info = bench->reply;
    const hotshelf_value *oldest = answer_field(info, "oldest");
    REQUIRE(ids->count ? oldest->integer == ids->each[ids->dropped]
                       : oldest->type == HOTSHELF_NULL);
    REQUIRE(answer_field(info, "newest")->integer == (ids->count ? ids->each[ids->count - 1] : 0));
    REQUIRE(answer_field(info, "total")->integer == (int64_t)ids->count);
    REQUIRE(answer_field(info, "kept")->integer == (int64_t)(ids->count - ids->dropped));
    REQUIRE(answer_field(answer_field(info, "consumers"), "c")->integer == id);
    REQUIRE(answer_field(answer_field(info, "lag"), "c")->integer ==
            (int64_t)(ids->count - count_up_to(ids, id)));
    REQUIRE(!run(bench, "EVENTS.FORGET todo c")); /* or it would keep the events after it */
}

static void run_skips(uint64_t seed, uint64_t keep)
{
    struct random random = random_from(seed);
    struct bench *bench = open_bench(keep);
    REQUIRE(!run(bench, "TODO.DEFINE k"));
    struct ids ids = {0};
    const int64_t jumps[] = {1, 2, 10000000, 10000000000000};
    for (int round = 0; round < ROUNDS; round++) {
        for (uint32_t count = round ? random_below(&random, 3) : 2; count > 0; count--) {
            int64_t jump = jumps[random_below(&random, COUNT_OF(jumps))];
            skip(bench, (uint64_t)jump);
            ids.last += jump;
        }
        if (round % 50 == 0)
            bench = through_checkpoint(bench);
        expect_position(bench, &ids, ids.last);
        REQUIRE(run(bench, "EVENTS.ACK todo c %" PRId64, ids.last + 1) == HOTSHELF_INVALID);
        for (uint32_t count = random_below(&random, 4); count > 0; count--) {
            REQUIRE(!run(bench, "TODO.ADD u%zu k r", ids.count));
            ids.each[ids.count++] = ++ids.last;
        }
        ids.dropped = ids.count - MIN(ids.count, keep);
        for (int i = 0; i < 8 && ids.count > 0; i++) {
            size_t span = i % 2 ? ids.count : MIN(ids.count, keep + 2);
            int64_t id = ids.each[ids.count - 1 - random_below(&random, span)];
            id += (int64_t)random_below(&random, 5) - 2;
            expect_position(bench, &ids, MIN(MAX(id, 0), ids.last));
        }
    }
    close_bench(bench);
}

Test(stream, a_topic_reads_and_counts_across_skipped_ids)
{
    uint64_t seed = random_seed(__func__);
    const uint64_t keeps[] = {1, 7, 2000};
    for (size_t i = 0; i < COUNT_OF(keeps); i++)
        run_skips(seed, keeps[i]);
}

Test(stream, a_skip_is_in_the_digest_and_wakes_no_reader)
{
    struct bench *bench = open_bench(10);
    struct view *view = &bench->writer.state.heap.latest;
    REQUIRE(!run(bench, "TODO.DEFINE k"));
    uint64_t before = digest_of(bench);
    skip(bench, 100);
    REQUIRE(digest_of(bench) != before);
    REQUIRE(run(bench, "EVENTS.READ todo AFTER 50 BLOCK 1s") == HOTSHELF_TRYAGAIN);
    struct wait wait = bench->wait;
    skip(bench, 100);
    REQUIRE(!wait.is_over(&wait, view));
    REQUIRE(!run(bench, "TODO.ADD u k r") && wait.is_over(&wait, view));
    expect_read(bench, &(struct ids){{201}, 1}, 50, false);
    close_bench(bench);
}

Test(stream, grant_ids_jump_and_run_out)
{
    struct bench *bench = open_bench(10);
    REQUIRE(!run(bench, "COUPON.DEFINE c STOCK 9 AMOUNT 1 PERUSER 9 PERDAY 2"));
    REQUIRE(!run(bench, "COUPON.CLAIM c ann"));
    skip(bench, 100);
    state_edit_root(&bench->writer.state)->last_grant = UINT48_MAX - 2;
    REQUIRE(!run(bench, "COUPON.CLAIM c ann"));
    REQUIRE(!run(bench, "COUPON.DEFINE d STOCK 9 AMOUNT 1"));
    REQUIRE(!run(bench, "COUPON.CLAIM d ann ID tap"));
    bench = through_checkpoint(bench);
    REQUIRE(run(bench, "COUPON.CLAIM c ann") == HOTSHELF_USER_DAY_LIMIT);
    REQUIRE(run(bench, "COUPON.CLAIM c bob") == HOTSHELF_OVERFLOW);
    REQUIRE(run(bench, "COUPON.GIVE c USERS bob") == HOTSHELF_OVERFLOW);
    REQUIRE(!run(bench, "COUPON.CLAIM d ann ID tap"));
    REQUIRE(answer_field(bench->reply, "id")->integer == UINT48_MAX);
    REQUIRE(!run(bench, "COUPON.USE ann order GRANTS 1 %" PRId64, UINT48_MAX));
    REQUIRE(!run(bench, "EVENTS.READ coupon AFTER 1 COUNT 1"));
    REQUIRE(answer_field(bench->reply->list.items, "id")->integer == 102);
    close_bench(bench);
}
