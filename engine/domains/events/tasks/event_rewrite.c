#include "engine/domains/events/tasks/event_rewrite.h"

#include "engine/domains/events/tasks/event_loader.h"

#include <errno.h>
#include <stdlib.h>

void event_rewrite_begin(struct event_rewrite *rewrite, struct event_spill *spill, int64_t round)
{
    *rewrite = (struct event_rewrite){spill, round, .source = -1, .draft = -1};
    for (uint32_t topic = 0; topic < TOPICS; topic++)
        rewrite->through[topic] = event_spill_reach(spill, topic);
}

static void let_go(struct event_rewrite *rewrite)
{
    struct files *files = rewrite->spill->files;
    if (rewrite->source >= 0)
        files->close(files, rewrite->source);
    if (rewrite->draft >= 0)
        files->close(files, rewrite->draft);
    rewrite->source = rewrite->draft = -1;
    free(rewrite->frame);
    rewrite->frame = NULL;
}

void event_rewrite_end(struct event_rewrite *rewrite)
{
    if (rewrite->spill)
        let_go(rewrite);
    *rewrite = (struct event_rewrite){0};
}

static void on_job_done(struct file_job *job, int result)
{
    struct event_rewrite *rewrite = OWNER_OF(job, struct event_rewrite, job);
    rewrite->working = false;
    rewrite->result = result;
    if (job->kind == FILE_JOB_OPEN)
        rewrite->source = result;
    if (job->kind == FILE_JOB_CREATE)
        rewrite->draft = result;
}

static int start(struct event_rewrite *rewrite, enum rewrite_step step, struct file_job job)
{
    rewrite->step = step;
    rewrite->job = job;
    rewrite->job.done = on_job_done;
    rewrite->working = true;
    rewrite->spill->files->start(rewrite->spill->files, &rewrite->job);
    return 0;
}

static uint64_t floor_of(const struct event_rewrite *rewrite)
{
    return rewrite->spill->catalog->topics[rewrite->topic].floor.gone;
}

/* The spill removes such a file, if it has not already. */
static bool is_file_gone(const struct event_rewrite *rewrite)
{
    return rewrite->file_first <= floor_of(rewrite);
}

/* It returns with no job while it has to wait for the spill. */
static int choose_file(struct event_rewrite *rewrite)
{
    struct event_spill *spill = rewrite->spill;
    for (; rewrite->topic < TOPICS; rewrite->topic++, rewrite->next = 0) {
        uint32_t topic = rewrite->topic;
        const struct stored_frame *oldest = event_catalog_oldest(spill->catalog, topic);
        if (oldest && oldest->first <= floor_of(rewrite))
            return 0;
        rewrite->next = MAX(rewrite->next, floor_of(rewrite) + 1);
        if (rewrite->next > MIN(rewrite->through[topic], event_spill_reach(spill, topic)))
            continue;
        const struct stored_frame *frame = event_catalog_find(spill->catalog, topic, rewrite->next);
        const struct spill_file *open = &spill->open[topic];
        if (!frame || (open->file >= 0 && open->first == frame->file_first &&
                       !event_spill_end_file(spill, topic)))
            return 0;
        rewrite->next = rewrite->file_first = frame->file_first;
        rewrite->name =
            event_file_name(spill->catalog->reliance.generation, topic, frame->file_first);
        return start(rewrite, REWRITE_OPENING,
                     (struct file_job){FILE_JOB_OPEN, rewrite->name.text});
    }
    return 1;
}

static int discard_draft(struct event_rewrite *rewrite)
{
    return start(rewrite, REWRITE_TIDYING, (struct file_job){FILE_JOB_REMOVE, EVENT_DRAFT_NAME});
}

static struct file_job frame_job(const struct event_rewrite *rewrite, enum file_job_kind kind,
                                 int file)
{
    return (struct file_job){kind, .file = file,
                             .data = {(const char *)rewrite->frame, rewrite->stored.span},
                             rewrite->stored.offset};
}

static int read_next_frame(struct event_rewrite *rewrite)
{
    if (is_file_gone(rewrite))
        return discard_draft(rewrite);
    const struct stored_frame *stored =
        event_catalog_find(rewrite->spill->catalog, rewrite->topic, rewrite->next);
    if (!stored || stored->file_first != rewrite->file_first)
        return start(rewrite, REWRITE_RENAMING,
                     (struct file_job){FILE_JOB_RENAME, EVENT_DRAFT_NAME, rewrite->name.text});
    rewrite->stored = *stored;
    free(rewrite->frame);
    rewrite->frame = aligned_alloc(FILES_ALIGNMENT, stored->span);
    return rewrite->frame
               ? start(rewrite, REWRITE_READING, frame_job(rewrite, FILE_JOB_READ, rewrite->source))
               : -ENOMEM;
}

static int write_frame(struct event_rewrite *rewrite, uint64_t log_bytes)
{
    struct event_frame *frame = rewrite->frame;
    int error = event_loader_check_frame(frame, rewrite->topic, &rewrite->stored);
    if (error)
        return error;
    if (files_room(rewrite->spill->files) < rewrite->stored.span + log_bytes)
        return -ENOSPC;
    for (size_t place = 0; place < frame->count; place++) {
        struct bytes event = event_frame_event(frame, place);
        topics_purge_event(rewrite->spill->state, rewrite->round, rewrite->topic,
                           frame->first + place, (char *)frame + (event.data - (char *)frame),
                           event.size);
    }
    event_frame_reseal(frame);
    rewrite->next = event_frame_last(frame) + 1;
    return start(rewrite, REWRITE_WRITING, frame_job(rewrite, FILE_JOB_WRITE, rewrite->draft));
}

/* Closing the old file frees it, which is too slow for this thread. */
static int close_next(struct event_rewrite *rewrite)
{
    int *file = rewrite->source >= 0 ? &rewrite->source : &rewrite->draft;
    if (*file < 0) {
        let_go(rewrite);
        rewrite->step = REWRITE_CHOOSING;
        return choose_file(rewrite);
    }
    struct file_job job = {FILE_JOB_CLOSE, .file = *file};
    *file = -1;
    return start(rewrite, REWRITE_TIDYING, job);
}

/* The step that is named has just ended well. */
static int take_step(struct event_rewrite *rewrite, uint64_t log_bytes)
{
    switch (rewrite->step) {
    case REWRITE_CHOOSING:
        return choose_file(rewrite);
    case REWRITE_OPENING:
        return start(rewrite, REWRITE_CREATING,
                     (struct file_job){FILE_JOB_CREATE, EVENT_DRAFT_NAME});
    case REWRITE_CREATING:
    case REWRITE_WRITING:
        return read_next_frame(rewrite);
    case REWRITE_READING:
        return write_frame(rewrite, log_bytes);
    case REWRITE_RENAMING:
        return start(rewrite, REWRITE_SYNCING, (struct file_job){FILE_JOB_SYNC_DIRECTORY});
    case REWRITE_SYNCING:
        rewrite->failure.text[0] = 0;
        if (is_file_gone(rewrite)) /* the rename may have brought it back */
            return start(rewrite, REWRITE_TIDYING,
                         (struct file_job){FILE_JOB_REMOVE, rewrite->name.text});
        break;
    case REWRITE_TIDYING:
        break;
    }
    return close_next(rewrite);
}

static void give_up_file(struct event_rewrite *rewrite, int error)
{
    discard_draft(rewrite);
    rewrite->next = rewrite->file_first;
    if (is_file_gone(rewrite))
        return;
    rewrite->error =
        error == -EBADMSG
            ? event_file_refuse(&rewrite->failure, rewrite->name.text, rewrite->stored.offset)
            : fail_errno(&rewrite->failure, error, "cannot purge erased users from %s",
                         rewrite->name.text);
}

int event_rewrite_advance(struct event_rewrite *rewrite, uint64_t log_bytes)
{
    if (rewrite->working)
        return 0;
    /* The caller rests after an error, and until the draft is closed it keeps its disk. */
    if (rewrite->error && rewrite->source < 0 && rewrite->draft < 0) {
        int error = rewrite->error;
        rewrite->error = 0;
        return error;
    }
    bool has_failed = rewrite->result < 0 && rewrite->step != REWRITE_TIDYING;
    int result = has_failed ? rewrite->result : take_step(rewrite, log_bytes);
    rewrite->result = 0;
    if (result < 0)
        give_up_file(rewrite, result);
    return MAX(result, 0);
}
