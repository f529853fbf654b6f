#include "engine/domains/events/tasks/event_loader.h"

#include "engine/domains/events/model/topics.h"

#include <errno.h>
#include <stdlib.h>

#define UNUSED_MS 2000 /* a frame is kept for this long after its last use, or up to twice that */

void event_loader_init(struct event_loader *loader, struct event_cache *cache, struct files *files)
{
    *loader = (struct event_loader){cache, files, .file = -1};
}

void event_loader_destroy(struct event_loader *loader)
{
    if (!loader->cache)
        return;
    if (loader->file >= 0)
        loader->files->close(loader->files, loader->file);
    for (size_t i = 0; i < EVENT_CACHE_FRAMES; i++)
        event_cache_empty(&loader->cache->frames[i]);
    *loader = (struct event_loader){0};
}

int event_loader_check_body(const struct event_frame *frame)
{
    int error = event_frame_body_intact(frame) ? 0 : -EBADMSG;
    for (size_t place = 0; place < frame->count && !error; place++)
        error = topics_check_event(event_frame_event(frame, place));
    return error;
}

int event_loader_check_frame(const struct event_frame *frame, uint32_t topic,
                             const struct stored_frame *stored)
{
    if (!event_frame_has_sane_sizes(frame) || event_frame_span(frame) != stored->span ||
        !event_frame_head_intact(frame) || frame->topic != topic || frame->first != stored->first ||
        frame->count != stored->count)
        return -EBADMSG;
    return event_loader_check_body(frame);
}

static void end_loading(struct event_loader *loader, int error)
{
    struct cached_frame *cached = loader->loading;
    cached->error =
        error ? error : event_loader_check_frame(cached->frame, cached->topic, &cached->stored);
    cached->state = cached->error ? CACHED_FAILED : CACHED_READY;
    cached->used_turn = loader->cache->turn + 1; /* so that it lasts until its readers have run */
    loader->loading = NULL;
    loader->endings++;
}

static void on_job_done(struct file_job *job, int result)
{
    struct event_loader *loader = OWNER_OF(job, struct event_loader, job);
    loader->working = false;
    if (job->kind == FILE_JOB_OPEN)
        loader->file = result;
    if (job->kind == FILE_JOB_READ || (job->kind == FILE_JOB_OPEN && result < 0))
        end_loading(loader, MIN(result, 0));
}

static struct cached_frame *first_wanted(struct event_cache *cache)
{
    struct cached_frame *first = NULL;
    for (struct cached_frame *cached = cache->frames; cached < cache->frames + EVENT_CACHE_FRAMES;
         cached++)
        if (cached->state == CACHED_WANTED && (!first || cached->ticket < first->ticket))
            first = cached;
    return first;
}

/* A file is closed after each frame, or one that is removed would keep its disk. */
static bool plan_job(struct event_loader *loader)
{
    struct cached_frame *cached = loader->loading;
    if (cached) {
        loader->job = (struct file_job){FILE_JOB_READ, .file = loader->file,
                                        .data = {(const char *)cached->frame, cached->stored.span},
                                        cached->stored.offset};
        return true;
    }
    if (loader->file >= 0) {
        loader->job = (struct file_job){FILE_JOB_CLOSE, .file = loader->file};
        loader->file = -1;
        return true;
    }
    while ((cached = loader->loading = first_wanted(loader->cache)) &&
           !(cached->frame = aligned_alloc(FILES_ALIGNMENT, cached->stored.span)))
        end_loading(loader, -ENOMEM);
    if (!cached)
        return false;
    loader->name = event_file_name(loader->cache->catalog->reliance.generation, cached->topic,
                                   cached->stored.file_first);
    loader->job = (struct file_job){FILE_JOB_OPEN, loader->name.text};
    return true;
}

/* A failure goes even if it is still being asked about, since the file may have been put right. */
static void expire_frames(struct event_loader *loader, int64_t steady_ms)
{
    struct event_cache *cache = loader->cache;
    cache->is_in_use = false;
    for (struct cached_frame *cached = cache->frames; cached < cache->frames + EVENT_CACHE_FRAMES;
         cached++) {
        if ((cached->state == CACHED_READY && cached->used_turn < loader->expiry_turn) ||
            cached->state == CACHED_FAILED)
            event_cache_empty(cached);
        cache->is_in_use |= cached->state != CACHED_NOTHING;
    }
    loader->expiry_turn = cache->turn;
    loader->expiry_ms = steady_ms + UNUSED_MS;
}

void event_loader_advance(struct event_loader *loader, int64_t steady_ms)
{
    struct event_cache *cache = loader->cache;
    if (!cache->is_in_use && loader->file < 0)
        return;
    cache->turn++;
    loader->endings += cache->was_crowded;
    cache->was_crowded = false;
    if (steady_ms >= loader->expiry_ms)
        expire_frames(loader, steady_ms);
    if (loader->working || !plan_job(loader))
        return;
    loader->working = true;
    loader->job.done = on_job_done;
    loader->files->start(loader->files, &loader->job);
}

void event_loader_run(struct event_loader *loader)
{
    while (plan_job(loader))
        on_job_done(&loader->job, loader->files->run(loader->files, &loader->job));
    loader->cache->turn++;
}

bool event_loader_drop_frames(struct event_loader *loader, uint64_t *ticket)
{
    if (loader->loading && (*ticket == 0 || *ticket == loader->loading->ticket)) {
        *ticket = loader->loading->ticket;
        return false;
    }
    for (size_t i = 0; i < EVENT_CACHE_FRAMES; i++)
        if (loader->cache->frames[i].state == CACHED_READY)
            event_cache_empty(&loader->cache->frames[i]);
    return true;
}
