#include "engine/wal/history.h"

#include "engine/wal/checkpoint_file.h"
#include "engine/wal/wal_end_marker.h"

#include <errno.h>
#include <stdalign.h>

/* A batch's checksum is seeded by the header before it, and so vouches for one that has gone. */
static bool comes_after(const struct batch_header *batch, const struct batch_header *previous)
{
    return batch->number == previous->number + 1 &&
           batch_facts_intact(batch, previous, batch_facts(batch));
}

/* Leaves the file open in the reader, unless there is none; `header` is then zeros. */
static int read_checkpoint(struct file_reader *reader, const char *name,
                           struct checkpoint_header *header)
{
    *header = (struct checkpoint_header){0};
    int error = file_reader_open(reader, name);
    return error || reader->file < 0 ? error : checkpoint_read_header(reader, header);
}

/* For a log with no batch since its checkpoint, as only a follower's can be. */
static int match_checkpoint(struct files *files, const struct batch_header *followers_last)
{
    struct file_reader reader = {files, &(struct failure){""}, .file = -1};
    struct checkpoint_header checkpoint;
    int error = read_checkpoint(&reader, CHECKPOINT_NAME, &checkpoint);
    file_reader_close(&reader);
    if (error)
        return error;
    if (batch_same(&checkpoint.place.last, followers_last))
        return HISTORY_CONTINUES;
    return followers_last->number < checkpoint.place.last.number ? HISTORY_IS_GONE
                                                                 : HISTORY_UNKNOWN;
}

int history_match(struct wal_tailer *tailer, struct files *files, const struct log_place *end,
                  const struct batch_header *followers_last, struct batch_header *shared)
{
    *shared = (struct batch_header){0};
    const struct batch_header *batch = NULL;
    int error = wal_tailer_open_before(tailer, files, end, followers_last);
    while (!error && !(error = wal_tailer_peek(tailer, end, &batch)) && batch &&
           batch->number <= followers_last->number && batch->epoch <= followers_last->epoch) {
        *shared = batch_original(batch);
        wal_tailer_pass(tailer, batch);
    }
    if (error)
        return error;
    if (batch_same(shared, followers_last) || (batch && comes_after(batch, followers_last)))
        return HISTORY_CONTINUES;
    if (shared->number > 0)
        return HISTORY_FORKS;
    if (!batch)
        return match_checkpoint(files, followers_last);
    return batch->number > followers_last->number + 1 ? HISTORY_IS_GONE : HISTORY_UNKNOWN;
}

int history_ends_received(struct files *files, const struct log_place *end)
{
    struct wal_tailer tailer;
    const struct batch_header *batch = NULL;
    bool is_received = false;
    int error = wal_tailer_open_before(&tailer, files, end, &end->last);
    while (!error && !(error = wal_tailer_peek(&tailer, end, &batch)) && batch) {
        is_received = batch->flags & BATCH_RECEIVED;
        wal_tailer_pass(&tailer, batch);
    }
    wal_tailer_close(&tailer);
    return error ? error : is_received;
}

static bool is_replicated(const struct batch_header *batch, uint64_t doubtful)
{
    return batch->size > 0 && batch->flags & BATCH_FOR_REPLICA && batch->number != doubtful;
}

static int judge_tail(struct wal_tailer *tailer, const struct log_place *end, uint64_t doubtful,
                      const struct batch_header *shared, struct log_place *cut)
{
    const struct batch_header *batch;
    int error = wal_tailer_peek(tailer, end, &batch);
    if (error)
        return error;
    if (!batch || batch->number > shared->number + 1) /* so the tail cannot all be looked at */
        return end->last.flags & BATCH_FOR_REPLICA ? HISTORY_KEEP : HISTORY_REPLACE;
    for (; !error && batch; error = wal_tailer_peek(tailer, end, &batch)) {
        struct batch_header original = batch_original(batch);
        if (comes_after(batch, shared))
            *cut = (struct log_place){*shared, tailer->offset, tailer->file_number};
        if (batch->number >= shared->number && !batch_same(&original, shared) &&
            is_replicated(batch, doubtful))
            return HISTORY_KEEP;
        wal_tailer_pass(tailer, batch);
    }
    return error ? error : cut->file_number > 0 ? HISTORY_CUT : HISTORY_REPLACE;
}

int history_judge(struct files *files, const struct log_place *end, uint64_t doubtful,
                  const struct batch_header *shared, struct log_place *cut)
{
    *cut = (struct log_place){0};
    struct wal_tailer tailer;
    int result = wal_tailer_open_before(&tailer, files, end, shared);
    if (result == 0)
        result = judge_tail(&tailer, end, doubtful, shared, cut);
    wal_tailer_close(&tailer);
    if (result != HISTORY_CUT)
        return result;
    struct file_reader reader = {files, &(struct failure){""}, .file = -1};
    struct checkpoint_header checkpoint;
    int error = read_checkpoint(&reader, CHECKPOINT_NAME, &checkpoint);
    file_reader_close(&reader);
    if (error)
        return error;
    /* Event files that were written or removed because of the tail cannot be put back. */
    int64_t for_events = event_files_last_batch(files, &checkpoint.events);
    if (for_events < 0)
        return (int)for_events;
    return MAX(checkpoint.place.last.number, (uint64_t)for_events) > shared->number
               ? HISTORY_REPLACE
               : HISTORY_CUT;
}

static int write_to(struct files *files, const char *name, struct file_job job)
{
    job.file = files->open(files, name, FILES_WRITE);
    if (job.file < 0)
        return job.file;
    int error = files->run(files, &job);
    files->close(files, job.file);
    return error;
}

static int truncate_to(struct files *files, const char *name, uint64_t size)
{
    int file = files->open(files, name, FILES_WRITE);
    if (file < 0)
        return file;
    int error = files->truncate(files, file, size);
    files->close(files, file);
    return error;
}

static void note_file(void *newest, const char *name)
{
    *(uint32_t *)newest = MAX(*(uint32_t *)newest, batch_file_number(name));
}

/* The end marker is removed first, or recovery would take the shorter log for a damaged one. */
static int begin_change(struct files *files, uint32_t *newest_file)
{
    *newest_file = 0;
    int error = truncate_to(files, WAL_END_MARKER_NAME, 0);
    return error ? error : files->list(files, note_file, newest_file);
}

int history_cut(struct files *files, const struct log_place *cut)
{
    uint32_t number;
    int error = begin_change(files, &number);
    /* One at a time, since a file that outlived the one before it would look like damage too. */
    for (; !error && number > cut->file_number; number--) {
        error = files->remove(files, batch_file_name(number).text);
        if (!error || error == -ENOENT)
            error = files->sync_directory(files);
    }
    return error ? error : truncate_to(files, batch_file_name(cut->file_number).text, cut->offset);
}

static int hold_events(struct history_base *base, struct files *files,
                       const struct event_reliance *reliance)
{
    for (size_t topic = 0; topic < TOPICS; topic++)
        if (reliance->relied[topic] > 0)
            return event_listing_open(&base->events, files, reliance, true, &(struct failure){""});
    return 0;
}

void history_close_base(struct history_base *base, struct files *files)
{
    if (base->file >= 0)
        files->close(files, base->file);
    event_listing_close(&base->events);
}

int history_open_base(struct history_base *base, struct wal_tailer *tailer, struct files *files,
                      const struct log_place *end)
{
    *tailer = (struct wal_tailer){0};
    struct file_reader reader = {files, &(struct failure){""}, .file = -1};
    struct checkpoint_header checkpoint;
    int error = read_checkpoint(&reader, CHECKPOINT_NAME, &checkpoint);
    *base = (struct history_base){reader.file, checkpoint.size, checkpoint.place.last};
    reader.file = -1;
    file_reader_close(&reader);
    if (error || (error = hold_events(base, files, &checkpoint.events)) || base->file >= 0)
        return error ? error
                     : wal_tailer_open(tailer, files, checkpoint.place.file_number,
                                       checkpoint.place.offset);
    const struct batch_header *first;
    if ((error = wal_tailer_open(tailer, files, 1, 0)) ||
        (error = wal_tailer_peek(tailer, end, &first)))
        return error;
    if (!first || first->number != 1 || first->size > 0)
        return -EBADMSG;
    base->size = FILES_ALIGNMENT;
    base->last = batch_original(first);
    wal_tailer_pass(tailer, first);
    return 0;
}

static int read_reliance(struct files *files, const char *name, struct event_reliance *events)
{
    struct file_reader reader = {files, &(struct failure){""}, .file = -1};
    struct checkpoint_header header;
    int error = read_checkpoint(&reader, name, &header);
    file_reader_close(&reader);
    *events = header.events;
    return error;
}

int history_discard_fetched(struct files *files, uint64_t *generation)
{
    struct event_reliance own;
    files->remove(files, CHECKPOINT_FETCHED_NAME);
    int error = read_reliance(files, CHECKPOINT_NAME, &own);
    *generation = own.generation + 1;
    return error ? error : event_files_keep_generation(files, own.generation);
}

static int verify_events(struct files *files, const struct event_reliance *events,
                         struct failure *failure)
{
    struct event_listing listing;
    int result = event_listing_open(&listing, files, events, false, failure);
    for (uint32_t topic = 0; topic < TOPICS && result == 0; topic++) {
        struct event_walk walk;
        event_walk_open(&walk, &listing, topic, true, failure);
        while ((result = event_walk_next(&walk)) > 0)
            continue;
        event_walk_close(&walk);
    }
    event_listing_close(&listing);
    return result;
}

static int write_fetched_header(struct files *files, uint64_t size, const struct batch_header *last,
                                uint32_t file_number, const struct event_reliance *events)
{
    alignas(FILES_ALIGNMENT) uint8_t block[FILES_ALIGNMENT];
    return write_to(
        files, CHECKPOINT_FETCHED_NAME,
        checkpoint_seal_header(block, size, &(struct log_place){*last, 0, file_number}, events));
}

int history_seal_fetched(struct files *files, uint64_t size, const struct batch_header *last,
                         const struct event_reliance *events, struct failure *failure)
{
    int error = write_fetched_header(files, size, last, 1, events);
    if (error)
        return fail_errno(failure, error, "cannot write " CHECKPOINT_FETCHED_NAME);
    struct file_reader reader = {files, failure, .file = -1};
    struct checkpoint_header header;
    error = read_checkpoint(&reader, CHECKPOINT_FETCHED_NAME, &header);
    for (uint64_t offset = FILES_ALIGNMENT; !error && offset < size;)
        error = checkpoint_read_frame(&reader, &header, &offset, &(struct bytes){0});
    file_reader_close(&reader);
    return error ? error : verify_events(files, events, failure);
}

int history_install_fetched(struct files *files, uint64_t size, const struct batch_header *last)
{
    uint32_t newest = 0;
    struct event_reliance events;
    int error = read_reliance(files, CHECKPOINT_FETCHED_NAME, &events);
    if (!error)
        error = begin_change(files, &newest);
    uint32_t start = newest + 2; /* the gap tells the old log from the new */
    if (error || (error = truncate_to(files, batch_file_name(start).text, 0)) ||
        (error = write_fetched_header(files, size, last, start, &events)) ||
        (error = files->sync_directory(files)))
        return error;
    error = files->run(
        files, &(struct file_job){FILE_JOB_RENAME, CHECKPOINT_FETCHED_NAME, CHECKPOINT_NAME});
    return error ? error : files->sync_directory(files);
}
