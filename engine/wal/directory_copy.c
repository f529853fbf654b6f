#include "engine/wal/directory_copy.h"

#include "engine/wal/event_copy.h"
#include "engine/wal/wal_end_marker.h"

#include <errno.h>
#include <stdlib.h>

#define WRITE_SIZE (4 * MIB) /* batches are gathered, as each write is synced */

struct copy {
    struct recovery_sink sink;
    struct recovery recovery;
    struct copy_limit limit;
    struct log_place place; /* in the copy */
    bool reached_limit, is_cut;

    struct files *from;
    struct event_listing events;
    int events_error;
    struct failure events_failure;

    struct files *to;
    struct file_name name;
    int file, error;
    uint8_t *buffer;
    size_t buffered;
    uint64_t offset, records_size;
};

static void close_file(struct copy *copy)
{
    if (copy->file >= 0)
        copy->to->close(copy->to, copy->file);
    copy->file = -1;
}

static void write_to(struct copy *copy, struct file_name name, struct file_job job)
{
    if (copy->error)
        return;
    if (strcmp(name.text, copy->name.text) != 0) {
        close_file(copy);
        copy->name = name;
        copy->file = copy->to->open(copy->to, name.text, FILES_WRITE);
    }
    job.file = copy->file;
    copy->error = copy->file < 0 ? copy->file : copy->to->run(copy->to, &job);
}

static int outcome(const struct copy *copy)
{
    return copy->error || copy->reached_limit ? -ECANCELED : 0;
}

/*
 * This comes just after the checkpoint and the log have been opened. So the files have all that the
 * checkpoint relies on, but for what an ACK in that log has freed.
 */
static void hold_events(struct copy *copy)
{
    if (!copy->events.files)
        copy->events_error =
            event_listing_open(&copy->events, copy->from, &copy->recovery.events,
                               !copy->limit.drops_damaged_events, &copy->events_failure);
}

static int copy_frame(struct recovery_sink *sink, struct bytes records)
{
    struct copy *copy = OWNER_OF(sink, struct copy, sink);
    struct file_name name = {CHECKPOINT_NAME};
    hold_events(copy);
    copy->place = (struct log_place){copy->recovery.end.last, 0, copy->recovery.end.file_number};
    records.size = MIN(records.size, copy->limit.records_size - copy->records_size);
    if (records.size > 0) {
        bytes_copy(copy->buffer + sizeof(struct checkpoint_frame), records);
        struct file_job job =
            checkpoint_seal_frame(copy->buffer, records.size, copy->offset, &copy->place);
        write_to(copy, name, job);
        copy->offset += job.data.size;
        copy->records_size += records.size;
    }
    copy->is_cut = copy->records_size == copy->limit.records_size;
    if (copy->is_cut || !records.data) {
        struct event_reliance events =
            copy->is_cut ? (struct event_reliance){0} : copy->recovery.events;
        write_to(copy, name,
                 checkpoint_seal_header(copy->buffer, copy->offset, &copy->place, &events));
        copy->reached_limit = copy->is_cut || copy->place.last.number == copy->limit.last_batch;
    }
    return outcome(copy);
}

static void flush_batches(struct copy *copy)
{
    write_to(copy, batch_file_name(copy->place.file_number),
             (struct file_job){FILE_JOB_WRITE, .data = {(const char *)copy->buffer, copy->buffered},
                               .offset = copy->place.offset});
    copy->place.offset += copy->buffered;
    copy->buffered = 0;
}

static int copy_batch(struct recovery_sink *sink, const struct batch_header *header,
                      struct bytes facts)
{
    struct copy *copy = OWNER_OF(sink, struct copy, sink);
    hold_events(copy);
    if (copy->buffered >= WRITE_SIZE)
        flush_batches(copy);
    uint8_t *batch = memset(copy->buffer + copy->buffered, 0, batch_span(facts.size));
    bytes_copy(mempcpy(batch, header, sizeof *header), facts);
    copy->buffered += batch_span(facts.size);
    copy->place.last = *header;
    copy->reached_limit = header->number == copy->limit.last_batch;
    return outcome(copy);
}

/* Raises the topic's floor, in the listing, until the frames that follow it are sound. */
static void pass_damage(struct event_listing *listing, uint32_t topic)
{
    uint64_t relied = listing->reliance.relied[topic];
    struct event_floor *floor = &listing->floors[topic];
    for (int result = -EBADMSG; result < 0 && floor->gone < relied;) {
        struct failure failure;
        struct event_walk walk;
        event_walk_open(&walk, listing, topic, true, &failure);
        while (walk.last < relied && (result = event_walk_next(&walk)) > 0)
            continue;
        event_walk_close(&walk);
        if (result < 0)
            floor->gone = MIN(event_listing_next_file(listing, topic, walk.last + 1), relied);
    }
}

/* Frames that the checkpoint does not rely on are copied too, as far as the copied log has them. */
static int copy_topic(struct copy *copy, struct event_copy *to, uint32_t topic,
                      struct failure *failure)
{
    uint64_t last_batch = copy->place.last.number;
    struct event_extent extent = {copy->events.floors[topic], UINT64_MAX};
    if (extent.floor.batch > last_batch || copy->limit.drops_damaged_events)
        extent = event_extent_relied(&copy->events, topic);
    int error = event_copy_begin_topic(to, topic, extent.floor);
    int found = 0;
    struct event_walk walk;
    event_walk_open(&walk, &copy->events, topic, true, failure);
    while (!error && walk.last < extent.last && (found = event_walk_next(&walk)) > 0 &&
           walk.frame->batch <= last_batch) {
        if (walk.offset == 0) /* so that a file of the copy can stand in for its original */
            event_copy_end_file(to);
        memcpy(to->frame, walk.frame, event_frame_span(walk.frame));
        error = event_copy_add_frame(to);
    }
    event_walk_close(&walk);
    return error ? fail_errno(failure, error, "cannot write the copy of %s", to->name.text)
                 : MIN(found, 0);
}

static int copy_events(struct copy *copy, struct failure *failure)
{
    if (copy->events_error) {
        *failure = copy->events_failure;
        return copy->events_error;
    }
    struct event_copy to;
    int error = event_copy_open(&to, copy->to, copy->events.reliance.generation);
    if (error)
        fail_errno(failure, error, "cannot copy");
    for (uint32_t topic = 0; topic < TOPICS && !error; topic++) {
        if (copy->limit.drops_damaged_events)
            pass_damage(&copy->events, topic);
        error = copy_topic(copy, &to, topic, failure);
    }
    event_copy_close(&to);
    return error;
}

static int copy_files(struct copy *copy, struct failure *failure)
{
    int error = recovery_run(&copy->recovery, copy->from, &copy->sink, failure);
    if (error && error != -ECANCELED)
        return error;
    if (copy->place.last.number == 0)
        return fail(failure, -ENOENT, "there is no log here");
    flush_batches(copy);
    write_to(copy, (struct file_name){WAL_END_MARKER_NAME},
             wal_end_marker_seal(copy->buffer, &copy->place.last));
    if (copy->error)
        return fail_errno(failure, copy->error, "cannot write the copy of %s", copy->name.text);
    close_file(copy);
    if (!copy->is_cut && (error = copy_events(copy, failure)))
        return error;
    copy->file = copy->to->open(copy->to, COPY_MARKER_NAME, FILES_WRITE);
    return copy->file < 0 ? fail_errno(failure, copy->file, "cannot make " COPY_MARKER_NAME) : 0;
}

int copy_directory(struct files *from, struct files *to, struct copy_limit limit,
                   uint64_t *last_batch, struct failure *failure)
{
    struct copy copy = {.sink = {copy_frame, copy_batch, .live = true},
                        .limit = limit,
                        .place.file_number = 1,
                        .from = from,
                        .to = to,
                        .file = -1,
                        .buffer = aligned_alloc(FILES_ALIGNMENT, WRITE_SIZE + LOG_BATCH_MAX),
                        .offset = FILES_ALIGNMENT};
    int error =
        copy.buffer ? copy_files(&copy, failure) : fail_errno(failure, -ENOMEM, "cannot copy");
    close_file(&copy);
    event_listing_close(&copy.events);
    free(copy.buffer);
    *last_batch = copy.place.last.number;
    return error;
}
