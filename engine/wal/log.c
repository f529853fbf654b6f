#include "engine/wal/log.h"

#include "engine/wal/checkpoint_file.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>

/* Files double in size, so that a quiet server takes little disk. */
#define FILE_SIZE_MIN (2 * MIB)
#define FILE_SIZE_MAX (32 * MIB)
#define FIRST_WAL_PREALLOC_AFTER (64 * KIB)

/*
 * The log keeps some zeros after its end, even in a file that is not preallocated. So it can always
 * write the few empty batches that a start, a stop or a handover needs, whoever takes the disk.
 */
#define ZEROS_MIN (32 * KIB)

#define MEASURE_EVERY_MS 5
#define RETRY_EVERY_MS 100

static void update_space(struct log *log)
{
    uint64_t preallocated = log->file_size - MIN(log->file_size, log->end.offset);
    if (log->end.offset >= log->prepared_size && log->end.offset > 0 &&
        log->prealloc.state == WAL_PREALLOC_READY)
        preallocated = log->prealloc.size; /* the next batch begins that file */
    log_space_update(&log->space, preallocated, log->stall != LOG_FLOWING);
}

/* Counts the write that is under way as done. */
static void charge_write(struct log *log)
{
    uint64_t end = log->writing ? log->job.offset + log->job.data.size : 0;
    uint64_t appended = end - MIN(end, log->file_size);
    log->space.disk.free -= MIN(log->space.disk.free, appended);
    update_space(log);
}

static void measure_disk(struct log *log)
{
    log->space.disk = log->files->space(log->files);
    charge_write(log);
}

void log_watch_disk(struct log *log, int64_t steady_ms)
{
    update_space(log); /* not as a write ends, which may be in the middle of a request */
    /* Room may have been made since the last measure, so no write is refused by an old one. */
    bool seems_full = log->space.is_full && log->stall == LOG_FLOWING;
    if (steady_ms < log->measure_ms && !seems_full)
        return;
    log->measure_ms = steady_ms + (log->stall == LOG_FLOWING ? MEASURE_EVERY_MS : RETRY_EVERY_MS);
    measure_disk(log);
    if (log->stall == LOG_STALLED) {
        log->stall = LOG_REWRITING;
        log->job.data.size = log->end.offset - log->job.offset; /* without zeros */
        log->files->start(log->files, &log->job);
    }
}

void log_set_frame_bytes(struct log *log, uint64_t bytes)
{
    if (log->space.frame_bytes == bytes)
        return;
    bool has_written = log->space.frame_bytes > 0;
    log->space.frame_bytes = bytes;
    if (has_written) /* which the last measure may or may not have seen */
        measure_disk(log);
    else
        update_space(log);
}

uint64_t log_promised_bytes(const struct log *log)
{
    uint64_t end = log->end.offset + log->received_size +
                   (log->open_size > 0 ? batch_span(log->open_size) : 0);
    if (log->writing)
        end = MAX(end, log->job.offset + log->job.data.size);
    return end - MIN(end, log->file_size);
}

void log_set_starved(struct log *log, bool is_starved)
{
    if (log->space.is_starved == is_starved)
        return;
    log->space.is_starved = is_starved;
    update_space(log);
}

static int cut_tail(struct log *log, const struct recovery *recovery)
{
    struct files *files = log->files;
    for (uint32_t number = recovery->last_file_number; number > recovery->end.file_number;
         number--) {
        int error = files->remove(files, batch_file_name(number).text);
        if (error && error != -ENOENT)
            return error;
    }
    log->file = files->open(files, batch_file_name(log->end.file_number).text, FILES_WRITE);
    if (log->file < 0)
        return log->file;
    /* After a kill, the last batch may be whole in the page cache only. It is about to be shown. */
    int error = files->truncate(files, log->file, log->end.offset);
    return error ? error : files->sync_directory(files);
}

/* Only once the directory is synced: after a kill, the checkpoint's name may not have been. */
static void remove_leftovers(struct files *files, const struct recovery *recovery, uint32_t oldest)
{
    files->remove(files, CHECKPOINT_DRAFT_NAME);
    files->remove(files, CHECKPOINT_FETCHED_NAME);
    for (uint32_t number = recovery->first_file_number; number < oldest; number++)
        files->remove(files, batch_file_name(number).text);
}

int log_open(struct log *log, struct files *files, const struct recovery *recovery, uint32_t oldest,
             struct failure *failure)
{
    *log = (struct log){.files = files,
                        .end = recovery->end,
                        .synced = recovery->end,
                        .doubtful = recovery->doubtful,
                        .totals = {recovery->log_size, recovery->facts_size},
                        .epoch = recovery->end.last.epoch + 1,
                        .file = -1,
                        .file_size = recovery->end.offset,
                        .next_wal_prealloc_offset = recovery->end.offset + FIRST_WAL_PREALLOC_AFTER,
                        .open = aligned_alloc(FILES_ALIGNMENT, LOG_BATCH_MAX),
                        .sealed = aligned_alloc(FILES_ALIGNMENT, LOG_BATCH_MAX)};
    int error = log->open && log->sealed ? cut_tail(log, recovery) : -ENOMEM;
    if (!error && log->end.last.number == 0 &&
        getrandom(&log->end.last.log_id, sizeof log->end.last.log_id, 0) < 0)
        error = -errno;
    if (error)
        return fail_errno(failure, error, "cannot prepare %s",
                          batch_file_name(log->end.file_number).text);
    remove_leftovers(files, recovery, oldest);
    measure_disk(log);
    return 0;
}

void log_hand_over(struct log *log, struct files *files, struct handover *handover)
{
    INVARIANT(!log_busy(log) && log->open_size == 0 && log->received_size == 0);
    HANDOVER(handover, *log);
    if (handover->is_successor) {
        log->files = log->prealloc.files = files;
        log->prealloc.zeros = NULL;
        log->open = aligned_alloc(FILES_ALIGNMENT, LOG_BATCH_MAX);
        log->sealed = aligned_alloc(FILES_ALIGNMENT, LOG_BATCH_MAX);
        handover_check(handover, log->open && log->sealed ? 0 : -ENOMEM);
    }
    handover_fd(handover, &log->file);
    if (log->prealloc.state == WAL_PREALLOC_READY)
        handover_fd(handover, &log->prealloc.file);
}

void log_close(struct log *log)
{
    wal_prealloc_discard(&log->prealloc);
    if (log->files && log->file >= 0)
        log->files->close(log->files, log->file);
    free(log->open);
    free(log->sealed);
    *log = (struct log){0};
}

static void on_written(struct file_job *job, int result)
{
    struct log *log = OWNER_OF(job, struct log, job);
    bool stalls = (result == -ENOSPC || result == -EDQUOT) && !log->is_stopping;
    log->stall = stalls ? LOG_STALLED : LOG_FLOWING;
    if (result >= 0)
        log->file_size = MAX(log->file_size, job->offset + job->data.size);
    if (stalls)
        return;
    log->writing = false;
    log->error = MIN(result, 0);
    log->syncs++;
    if (!log->error)
        log->synced = log->end;
}

/* With some space allocated, so that a full disk fails this job rather than a batch's write. */
void log_prepare_small_file(struct log *log)
{
    wal_prealloc_prepare(&log->prealloc, log->files, log->end.file_number + 1,
                         FIRST_WAL_PREALLOC_AFTER);
}

void log_switch_file(struct log *log)
{
    INVARIANT(!log->writing && log->prealloc.state == WAL_PREALLOC_READY);
    log->files->close(log->files, log->file);
    log->prepared_size = log->file_size = log->prealloc.size;
    log->file = wal_prealloc_take(&log->prealloc);
    log->end.file_number++;
    log->end.offset = 0;
    log->synced = log->end;
    log->next_wal_prealloc_offset = MAX(log->prepared_size / 4, FIRST_WAL_PREALLOC_AFTER);
}

static void manage_files(struct log *log)
{
    if (log->end.offset >= log->prepared_size && log->end.offset > 0 &&
        log->prealloc.state == WAL_PREALLOC_READY)
        log_switch_file(log);
    if (log->end.offset >= log->next_wal_prealloc_offset &&
        log->prealloc.state == WAL_PREALLOC_NONE && !log->closing) {
        uint64_t size = MIN(MAX(2 * log->prepared_size, FILE_SIZE_MIN), FILE_SIZE_MAX);
        if (files_room(log->files) > size)
            wal_prealloc_prepare(&log->prealloc, log->files, log->end.file_number + 1, size);
        log->next_wal_prealloc_offset =
            log->end.offset + FILE_SIZE_MIN; /* when to try again if this fails */
    }
}

/* How many zeros are to follow `size` bytes of batches. A log's first batch must stand alone. */
static size_t zeros_after(const struct log *log, size_t size)
{
    uint64_t end = log->end.offset + size;
    if (end + ZEROS_MIN <= log->file_size || log->prealloc.state == WAL_PREALLOC_READY ||
        log->end.last.number == 0)
        return 0;
    return MIN(2 * ZEROS_MIN, log->space.batch_max - MIN(log->space.batch_max, size));
}

/* Returns what is being written: so much of the open buffer, up to and including `last`. */
static struct bytes start_writing(struct log *log, size_t size, const struct batch_header *last)
{
    INVARIANT(!log->writing && !log->error);
    manage_files(log);
    uint8_t *full = log->open;
    struct bytes batches = {(const char *)full, size};
    size_t zeros = zeros_after(log, size);
    memset(full + size, 0, zeros);
    log->job = (struct file_job){.kind = FILE_JOB_WRITE,
                                 .file = log->file,
                                 .data = {batches.data, size + zeros},
                                 .offset = log->end.offset,
                                 .done = on_written};
    log->end.last = *last;
    log->end.offset += size;
    log->totals.bytes += size;
    log->writing = true;
    log->open = log->sealed;
    log->sealed = full;
    log->open_size = log->received_size = 0;
    charge_write(log);
    log->files->start(log->files, &log->job);
    return batches;
}

void log_write(struct log *log)
{
    struct batch_header *header = (struct batch_header *)log->open;
    struct bytes facts = {(const char *)(header + 1), log->open_size};
    size_t span = batch_span(facts.size);
    memset(log_end(log), 0, span - sizeof *header - facts.size);
    batch_seal(header, &log->end.last, log->epoch, log->flags, facts);
    log->doubtful = batch_doubt_after(log->doubtful, &log->end.last, header);
    log->totals.facts += facts.size;
    start_writing(log, span, header);
}

int log_receive(struct log *log, const struct batch_header *header, struct bytes facts)
{
    size_t span = batch_span(facts.size);
    if (log->received_size >= LOG_BATCH_FULL ||
        (span <= LOG_BATCH_MAX && log->received_size + span > log->space.batch_max))
        return -EAGAIN;
    const struct batch_header *last = log->received_size > 0 ? &log->received : &log->end.last;
    if (!batch_header_intact(header) || header->format > BATCH_FORMAT || span > LOG_BATCH_MAX ||
        header->size != facts.size || header->log_id != last->log_id ||
        header->number != last->number + 1 || header->epoch < last->epoch ||
        !batch_facts_intact(header, last, facts))
        return -EBADMSG;
    log->received = batch_original(header);
    struct batch_header *copy = (struct batch_header *)(log->open + log->received_size);
    *copy = log->received;
    batch_mark_received(copy, log->end.last.number); /* which is synced before this is written */
    bytes_copy(copy + 1, facts);
    memset((char *)(copy + 1) + facts.size, 0, span - sizeof *copy - facts.size);
    log->received_size += span;
    log->totals.facts += facts.size;
    return 0;
}

struct bytes log_write_received(struct log *log)
{
    return start_writing(log, log->received_size, &log->received);
}

void log_stop_preparing(struct log *log)
{
    log->closing = true;
    wal_prealloc_cut_short(&log->prealloc);
}

bool log_busy(const struct log *log)
{
    return log->writing || log->prealloc.state == WAL_PREALLOC_PREPARING;
}
