#include "engine/checkpoint/checkpointer.h"

#include "engine/tasks/future.h"
#include "engine/wal/checkpoint_file.h"

#include <errno.h>
#include <stdlib.h>

#define REST_MS INT64_C(10000) /* after a failure, and doubling with each further one */
#define REST_DOUBLINGS_MAX 5
#define ROOM_NOISE (16 * KIB)
#define FULL_MARGIN_SHARE 16
#define EARLY_AFTER_MIN MIB
#define PLENTY_SHARES 2 /* of the data's size in memory, for a checkpoint and the log beside it */
#define FRAME_SLICES 16
#define SLICES_MAX 4 /* in one turn, to keep ahead of a heavy writer */

_Static_assert((FRAME_SLICES + 1) * CHECKPOINT_SLICE_DEFAULT + SAVER_OVERRUN <=
                   CHECKPOINT_FRAME_MAX,
               "a frame is never too large");

static struct heap *heap_of(const struct checkpointer *checkpointer)
{
    return &checkpointer->writer->state.heap;
}

void checkpointer_init(struct checkpointer *checkpointer, struct writer *writer,
                       const struct checkpoint_options *options, const struct recovery *recovery,
                       uint32_t oldest_file_number, const struct event_reliance *event_files)
{
    *checkpointer = (struct checkpointer){
        .writer = writer,
        .options = {options->after_bytes ? options->after_bytes : CHECKPOINT_AFTER_DEFAULT,
                    options->slice_bytes ? options->slice_bytes : CHECKPOINT_SLICE_DEFAULT,
                    options->keeps_log},
        .size = recovery->checkpoint_size,
        .start_file_number = recovery->start_file_number,
        .start_batch = recovery->end.last.number,
        .event_files = event_files,
        .old_image = -1,
        .file = -1};
    reclaim_init(&checkpointer->reclaim, writer->log.files, oldest_file_number);
}

void checkpointer_hand_over(struct checkpointer *checkpointer, struct handover *handover)
{
    HANDOVER(handover, checkpointer->size);
    HANDOVER(handover, checkpointer->saved);
    HANDOVER(handover, checkpointer->start_file_number);
    HANDOVER(handover, checkpointer->start_batch);
    HANDOVER(handover, checkpointer->shared_batch);
    HANDOVER(handover, checkpointer->reclaim.next_number);
    HANDOVER(handover, checkpointer->image);
}

static void close_draft(struct checkpointer *checkpointer)
{
    struct files *files = checkpointer->writer->log.files;
    if (checkpointer->file >= 0)
        files->close(files, checkpointer->file);
    checkpointer->file = -1;
    free(checkpointer->frames);
    checkpointer->frames = NULL;
    saver_close(&checkpointer->saver);
    reclaim_release(&checkpointer->reclaim);
}

void checkpointer_destroy(struct checkpointer *checkpointer)
{
    if (!checkpointer->writer)
        return;
    close_draft(checkpointer);
    struct files *files = checkpointer->reclaim.files;
    if (checkpointer->old_image >= 0)
        files->close(files, checkpointer->old_image);
    checkpointer->old_image = -1;
}

uint64_t checkpointer_request(struct checkpointer *checkpointer)
{
    checkpointer->wanted = true;
    return checkpointer->runs + 1 + (checkpointer->stage > CHECKPOINT_READY);
}

static void on_job_done(struct file_job *job, int result)
{
    struct checkpointer *checkpointer = OWNER_OF(job, struct checkpointer, job);
    checkpointer->working = false;
    checkpointer->result = result;
    if (job->kind == FILE_JOB_CREATE)
        checkpointer->file = result;
}

static void start(struct checkpointer *checkpointer, enum checkpoint_stage stage,
                  struct file_job job)
{
    struct files *files = checkpointer->writer->log.files;
    checkpointer->stage = stage;
    checkpointer->job = job;
    checkpointer->job.file = checkpointer->file;
    checkpointer->job.done = on_job_done;
    checkpointer->working = true;
    files->start(files, &checkpointer->job);
}

static void give_up(struct checkpointer *checkpointer, int error, const char *what)
{
    fail_errno(&checkpointer->failure, error, "the checkpoint failed: cannot %s", what);
    checkpointer->wanted &= checkpointer->stage > CHECKPOINT_READY; /* or it was for this run */
    checkpointer->walked = true;
    heap_of(checkpointer)->snapshot.position = 0;
    close_draft(checkpointer);
    start(checkpointer, CHECKPOINT_DISCARDING,
          (struct file_job){FILE_JOB_REMOVE, CHECKPOINT_DRAFT_NAME});
}

static void end_run(struct checkpointer *checkpointer)
{
    checkpointer->stage = CHECKPOINT_IDLE;
    checkpointer->runs++;
    future_complete(checkpointer->writer, NULL);
}

static bool is_called_for(const struct checkpointer *checkpointer)
{
    const struct log *log = &checkpointer->writer->log;
    if (checkpointer->abandoned || log->end.last.number == 0) /* a new follower has no place yet */
        return false;
    return checkpointer->wanted || (checkpointer->closing &&
                                    log->totals.facts + log->open_size > checkpointer->saved.facts);
}

/* On a full disk it may use the log's margin, since nothing else could free the log. */
static uint64_t room_on(const struct checkpointer *checkpointer, struct disk_space disk)
{
    disk.margin /= checkpointer->writer->log.space.is_full ? FULL_MARGIN_SHARE : 1;
    return disk_space_room(disk);
}

static uint64_t measure_room(const struct checkpointer *checkpointer)
{
    struct files *files = checkpointer->writer->log.files;
    return room_on(checkpointer, files->space(files));
}

static bool has_room(const struct checkpointer *checkpointer, double size)
{
    return (double)measure_room(checkpointer) > size;
}

static bool has_rested(const struct checkpointer *checkpointer, int64_t steady_ms)
{
    uint64_t room = room_on(checkpointer, checkpointer->writer->log.space.disk);
    return steady_ms >= checkpointer->rest_until_ms ||
           room / 2 > checkpointer->room_at_failure + ROOM_NOISE;
}

/* On a disk that is filling up, one comes early, while it still fits and can free the log. */
static uint64_t log_bytes_allowed(const struct checkpointer *checkpointer)
{
    uint64_t room = disk_space_room(checkpointer->writer->log.space.disk);
    uint64_t after_bytes = MIN(checkpointer->options.after_bytes, MAX(room, EARLY_AFTER_MIN));
    return MAX(after_bytes, checkpointer->size);
}

static bool is_due(const struct checkpointer *checkpointer, int64_t steady_ms)
{
    uint64_t grown =
        checkpointer->writer->log.totals.bytes - checkpointer->saved.bytes +
        checkpointer->writer->state.implied_log_bytes; /* as replay takes that much longer */
    return (grown >= log_bytes_allowed(checkpointer) && has_rested(checkpointer, steady_ms) &&
            !checkpointer->abandoned) ||
           is_called_for(checkpointer);
}

static void remove_image(struct checkpointer *checkpointer, bool is_run_due)
{
    struct files *files = checkpointer->reclaim.files;
    double ample = PLENTY_SHARES * (double)heap_used_bytes(heap_of(checkpointer));
    if (is_run_due && checkpointer->old_image < 0 && has_room(checkpointer, ample)) {
        checkpointer->old_image = files->open(files, IMAGE_NAME, FILES_FREE);
        checkpointer->old_image_run = checkpointer->runs + 1;
    }
    reclaim_remove(&checkpointer->reclaim, IMAGE_NAME);
    checkpointer->image = IMAGE_NONE;
}

/* Takes the next step towards there being no image, if it is in the way. True until it has gone. */
static bool give_up_image(struct checkpointer *checkpointer, bool is_run_due)
{
    const struct log_space *space = &checkpointer->writer->log.space;
    /* Under a quota, the disk is full though it shows room. */
    bool is_in_way = is_run_due || space->is_full || disk_space_room(space->disk) == 0;
    enum image_stage *stage = &checkpointer->image;
    if (*stage == IMAGE_BUILDING && (is_in_way || checkpointer->closing || checkpointer->abandoned))
        *stage = IMAGE_UNWANTED;
    if (*stage == IMAGE_REMOVING_DRAFT) {
        reclaim_remove(&checkpointer->reclaim, IMAGE_DRAFT_NAME);
        *stage = IMAGE_REMOVING;
    } else if (*stage == IMAGE_REMOVING || (*stage == IMAGE_READY && is_in_way)) {
        remove_image(checkpointer, is_run_due);
    } else if (checkpointer->old_image >= 0 &&
               (checkpointer->runs >= checkpointer->old_image_run || !is_run_due)) {
        reclaim_free(&checkpointer->reclaim, checkpointer->old_image);
        checkpointer->old_image = -1;
    }
    return *stage != IMAGE_NONE || checkpointer->reclaim.busy;
}

static void begin_if_due(struct checkpointer *checkpointer, int64_t steady_ms)
{
    struct heap *heap = heap_of(checkpointer);
    bool is_run_due = is_due(checkpointer, steady_ms);
    if (give_up_image(checkpointer, is_run_due) || !is_run_due || heap->snapshot.mapped > 0)
        return;
    checkpointer->warm = checkpointer->asked_for_file = checkpointer->walked = false;
    if (!has_room(checkpointer, checkpointer->least_share * (double)heap_used_bytes(heap))) {
        give_up(checkpointer, -ENOSPC, "leave the log any room");
        return;
    }
    checkpointer->frames = aligned_alloc(FILES_ALIGNMENT, 2 * CHECKPOINT_FRAME_MAX);
    int error = checkpointer->frames
                    ? snapshot_map(&heap->snapshot, heap->slabs.chunk_limit * SHM_CHUNK)
                    : -ENOMEM;
    if (error)
        give_up(checkpointer, error, "make a snapshot");
    else
        start(checkpointer, CHECKPOINT_CREATING,
              (struct file_job){FILE_JOB_CREATE, CHECKPOINT_DRAFT_NAME});
}

/*
 * The log's next file is prepared last, or the log might use it up before the snapshot is pinned.
 */
static void prepare(struct checkpointer *checkpointer)
{
    struct log *log = &checkpointer->writer->log;
    checkpointer->stage = CHECKPOINT_PREPARING;
    if (!checkpointer->warm)
        return;
    if (log->prealloc.state == WAL_PREALLOC_READY) {
        checkpointer->stage = CHECKPOINT_READY;
    } else if (log->prealloc.state == WAL_PREALLOC_NONE && checkpointer->asked_for_file &&
               log->prealloc.error) {
        give_up(checkpointer, log->prealloc.error, "make the log's next file");
    } else if (log->prealloc.state == WAL_PREALLOC_NONE) {
        checkpointer->asked_for_file = true;
        log_prepare_small_file(log);
    }
}

static void begin_frame(struct checkpointer *checkpointer, uint8_t *frame)
{
    checkpointer->filling = frame;
    checkpointer->end = frame + sizeof(struct checkpoint_frame);
}

void checkpointer_pin(struct checkpointer *checkpointer, bool leads)
{
    struct log *log = &checkpointer->writer->log;
    heap_pin(heap_of(checkpointer));
    if (leads || log->end.offset > 0) /* recovery does not go on past a file that is empty */
        log_switch_file(log);
    if (leads)
        log_write(log);
    checkpointer->place = log->end;
    checkpointer->events = *checkpointer->event_files;
    checkpointer->pinned = log->totals;
    checkpointer->writer->state.implied_log_bytes = 0;
    checkpointer->facts_seen = log->totals.facts;
    checkpointer->offset = FILES_ALIGNMENT;
    checkpointer->wanted = false;
    checkpointer->stage = CHECKPOINT_SAVING;
    begin_frame(checkpointer, checkpointer->frames);
    saver_open(&checkpointer->saver, heap_pinned_view(heap_of(checkpointer)));
}

static uint8_t *frame_end(const struct checkpointer *checkpointer)
{
    return checkpointer->filling + FRAME_SLICES * checkpointer->options.slice_bytes;
}

static void write_frame(struct checkpointer *checkpointer, size_t size)
{
    uint8_t *frame = checkpointer->filling;
    struct file_job job =
        checkpoint_seal_frame(frame, size, checkpointer->offset, &checkpointer->place);
    checkpointer->offset += job.data.size;
    if (!has_room(checkpointer, (double)job.data.size)) {
        checkpointer->least_share =
            (double)checkpointer->offset / (double)heap_used_bytes(heap_of(checkpointer));
        give_up(checkpointer, -ENOSPC, "leave the log any room");
        return;
    }
    start(checkpointer, CHECKPOINT_SAVING, job);
    begin_frame(checkpointer,
                checkpointer->frames + (frame == checkpointer->frames) * CHECKPOINT_FRAME_MAX);
}

static void write_what_is_ready(struct checkpointer *checkpointer, uint64_t committed)
{
    uint8_t *frame = checkpointer->filling;
    size_t size = (size_t)(checkpointer->end - frame) - sizeof(struct checkpoint_frame);
    if (checkpointer->saver.visits.failed) {
        give_up(checkpointer, -ENOMEM, "walk the data");
    } else if (checkpointer->end >= frame_end(checkpointer) || (checkpointer->walked && size > 0)) {
        write_frame(checkpointer, size);
    } else if (checkpointer->walked && committed >= checkpointer->place.last.number) {
        start(checkpointer, CHECKPOINT_SEALING,
              checkpoint_seal_header(frame, checkpointer->offset, &checkpointer->place,
                                     &checkpointer->events));
    }
}

bool checkpointer_holds_log(const struct checkpointer *checkpointer)
{
    return checkpointer->options.keeps_log &&
           checkpointer->writer->log.end.last.flags & BATCH_FOR_REPLICA &&
           checkpointer->shared_batch < checkpointer->start_batch;
}

static uint32_t first_file_to_keep(const struct checkpointer *checkpointer)
{
    if (checkpointer_holds_log(checkpointer))
        return checkpointer->reclaim.next_number;
    return checkpointer->options.keeps_log ? checkpointer->start_file_number
                                           : checkpointer->place.file_number;
}

static void reclaim(struct checkpointer *checkpointer)
{
    if (checkpointer->stage != CHECKPOINT_RECLAIMING)
        reclaim_start(&checkpointer->reclaim, first_file_to_keep(checkpointer));
    checkpointer->stage = CHECKPOINT_RECLAIMING;
    if (checkpointer->reclaim.busy)
        return;
    checkpointer->size = checkpointer->offset;
    checkpointer->start_file_number = checkpointer->place.file_number;
    checkpointer->start_batch = checkpointer->place.last.number;
    checkpointer->least_share = 0;
    checkpointer->has_tried_image = false;
    checkpointer->saved = checkpointer->pinned;
    end_run(checkpointer);
    checkpointer->last_good_run = checkpointer->runs;
}

static void take_step(struct checkpointer *checkpointer, int64_t steady_ms, uint64_t committed)
{
    switch (checkpointer->stage) {
    case CHECKPOINT_IDLE:
        break;
    case CHECKPOINT_CREATING:
    case CHECKPOINT_PREPARING:
    case CHECKPOINT_READY: /* a promotion may have taken the log's next file */
        prepare(checkpointer);
        break;
    case CHECKPOINT_SAVING:
        write_what_is_ready(checkpointer, committed);
        break;
    case CHECKPOINT_SEALING:
        close_draft(checkpointer);
        reclaim_hold(&checkpointer->reclaim, CHECKPOINT_NAME);
        start(checkpointer, CHECKPOINT_RENAMING,
              (struct file_job){FILE_JOB_RENAME, CHECKPOINT_DRAFT_NAME, CHECKPOINT_NAME});
        break;
    case CHECKPOINT_RENAMING:
        start(checkpointer, CHECKPOINT_SYNCING, (struct file_job){FILE_JOB_SYNC_DIRECTORY});
        break;
    case CHECKPOINT_SYNCING:
    case CHECKPOINT_RECLAIMING:
        reclaim(checkpointer);
        break;
    case CHECKPOINT_DISCARDING:
        checkpointer->rest_until_ms =
            steady_ms +
            (REST_MS << MIN(checkpointer->runs - checkpointer->last_good_run, REST_DOUBLINGS_MAX));
        checkpointer->room_at_failure = measure_room(checkpointer);
        checkpointer->closing = false; /* the log has everything, so a stop need not insist */
        end_run(checkpointer);
        break;
    }
}

/* On a full disk, followers that are behind have to do without it. True until it has gone. */
static bool give_up_kept_log(struct checkpointer *checkpointer)
{
    struct reclaim *reclaim = &checkpointer->reclaim;
    if (checkpointer->writer->log.space.is_full && !reclaim->busy && !checkpointer->abandoned &&
        reclaim->next_number < checkpointer->start_file_number)
        reclaim_start(reclaim, checkpointer->start_file_number);
    return reclaim->busy;
}

void checkpointer_advance(struct checkpointer *checkpointer, int64_t steady_ms, uint64_t committed)
{
    if (checkpointer->working)
        return;
    int result = checkpointer->result;
    checkpointer->result = 0;
    if (result < 0 && checkpointer->stage < CHECKPOINT_RECLAIMING)
        give_up(checkpointer, result, "write and sync " CHECKPOINT_DRAFT_NAME);
    else if (checkpointer->abandoned && checkpointer->stage > CHECKPOINT_IDLE &&
             checkpointer->stage <= CHECKPOINT_SAVING)
        give_up(checkpointer, -ECANCELED, "wait for it");
    else
        take_step(checkpointer, steady_ms, committed);
    if (checkpointer->stage == CHECKPOINT_IDLE && !give_up_kept_log(checkpointer))
        begin_if_due(checkpointer, steady_ms);
}

bool checkpointer_has_slice(const struct checkpointer *checkpointer)
{
    if (heap_of(checkpointer)->snapshot.mapped == 0)
        return false;
    return !checkpointer->warm || checkpointer->walked ||
           (checkpointer->stage == CHECKPOINT_SAVING &&
            checkpointer->end < frame_end(checkpointer));
}

void checkpointer_step(struct checkpointer *checkpointer, struct budget *budget)
{
    struct heap *heap = heap_of(checkpointer);
    if (checkpointer->walked) {
        snapshot_shrink(&heap->snapshot);
    } else if (!checkpointer->warm) {
        checkpointer->warm = !snapshot_warm(&heap->snapshot, heap->slabs.chunks_backed * SHM_CHUNK);
    } else {
        size_t slice = checkpointer->options.slice_bytes * budget_left(budget) / TASK_SLICE_WORK;
        uint64_t facts = checkpointer->writer->log.totals.facts;
        size_t work = MIN(slice + 2 * (facts - checkpointer->facts_seen), SLICES_MAX * slice);
        checkpointer->facts_seen = facts;
        checkpointer->walked =
            saver_run(&checkpointer->saver, &checkpointer->end, frame_end(checkpointer), work) <= 0;
    }
    budget->spent = budget->limit;
}

bool checkpointer_idle(const struct checkpointer *checkpointer)
{
    return checkpointer->stage == CHECKPOINT_IDLE && !checkpointer->reclaim.busy &&
           !is_called_for(checkpointer) && checkpointer->old_image < 0 &&
           (checkpointer->image == IMAGE_NONE || checkpointer->image == IMAGE_READY ||
            (checkpointer->image == IMAGE_BUILDING && !checkpointer->abandoned));
}
