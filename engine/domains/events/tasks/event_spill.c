#include "engine/domains/events/tasks/event_spill.h"

#include "engine/wal/log_space.h"

#include <errno.h>
#include <stdlib.h>

#define MEMORY_SHARE 16
#define SLACK_MAX (8 * MIB) /* spilling begins this far below the limit, so that no write waits */
#define FRAME_BYTES_MAX MIB
#define EVICTION_STEPS 128 /* each frees two blocks at most */
#define REST_MS 100        /* after a failure */

void event_spill_init(struct event_spill *spill, struct state *state, struct files *files,
                      struct event_catalog *catalog, const struct spill_options *options)
{
    *spill = (struct event_spill){
        state,
        files,
        catalog,
        {options->events_max ? options->events_max : UINT64_MAX,
         options->frame_bytes ? options->frame_bytes : FRAME_BYTES_MAX,
         options->file_bytes ? options->file_bytes : EVENT_FILE_BYTES},
        .to_close = -1,
    };
    for (size_t topic = 0; topic < TOPICS; topic++)
        spill->open[topic].file = -1;
}

static void drop_frame(struct event_spill *spill)
{
    event_draft_free(&spill->draft);
    free(spill->frame);
    spill->frame = NULL;
    spill->is_written = false;
}

void event_spill_destroy(struct event_spill *spill)
{
    struct files *files = spill->files;
    for (size_t topic = 0; files && topic < TOPICS; topic++)
        if (spill->open[topic].file >= 0)
            files->close(files, spill->open[topic].file);
    if (files && spill->to_close >= 0)
        files->close(files, spill->to_close);
    drop_frame(spill);
    spill->files = NULL;
}

void event_spill_hand_over(struct event_spill *spill, struct handover *handover)
{
    INVARIANT(!spill->working && !spill->is_written);
    HANDOVER(handover, spill->committed);
    HANDOVER(handover, spill->next);
    HANDOVER(handover, spill->open);
    for (size_t topic = 0; topic < TOPICS; topic++)
        handover_fd(handover, &spill->open[topic].file);
    HANDOVER(handover, spill->floor_topic);
    HANDOVER(handover, spill->floor);
    HANDOVER(handover, spill->must_sync);
    HANDOVER(handover, spill->to_remove);
}

static const struct topics *topics_of(const struct state *state)
{
    return heap_peek(&state->heap, state->root->topics);
}

void event_spill_note(struct event_spill *spill, struct spill_mark latest, uint64_t committed,
                      uint64_t published)
{
    /* A mark is kept until it is committed, or a busy writer would always be ahead of it. */
    if (spill->next.batch > committed || spill->next.pending > published)
        return;
    const struct topics *topics = topics_of(spill->state);
    for (size_t topic = 0; topic < TOPICS; topic++) {
        latest.newest[topic] = topics->streams[topic].newest;
        latest.gone[topic] = topics->retention[topic].gone;
    }
    spill->committed =
        latest.batch <= committed && latest.pending <= published ? latest : spill->next;
    spill->next = latest;
}

/* Memory */

static uint64_t evictable_bytes(const struct topics *topics)
{
    uint64_t bytes = 0;
    for (uint32_t topic = 0; topic < TOPICS; topic++)
        bytes += topics_evictable_bytes(topics, topic);
    return bytes;
}

/* What events may take while the reserve is in use. margins.c leaves room for that much. */
static uint64_t least_limit(const struct heap *heap)
{
    return heap->margins.rung * SHM_CHUNK;
}

static uint64_t usual_limit(const struct heap *heap)
{
    uint64_t share = (heap->segment.size - heap->segment.headroom) / MEMORY_SHARE;
    return share - TOPICS * TOPIC_BLOCK_BYTES;
}

static uint64_t limit_now(struct heap *heap, uint64_t bytes)
{
    bool is_short = bytes > least_limit(heap) / 2 && heap_is_short(heap);
    return is_short ? least_limit(heap) : usual_limit(heap);
}

uint64_t event_spill_room(const struct event_spill *spill)
{
    struct heap *heap = &spill->state->heap;
    uint64_t bytes = evictable_bytes(topics_of(spill->state));
    uint64_t limit = limit_now(heap, bytes);
    uint32_t spare = slabs_spare(&heap->slabs);
    uint32_t floor = margins_eviction_floor(&heap->margins);
    uint64_t until_short = (spare - MIN(spare, floor)) * SHM_CHUNK + least_limit(heap);
    return MIN(limit - MIN(limit, bytes), until_short);
}

static bool can_evict_from(const struct state *state, const struct event_catalog *catalog,
                           uint32_t topic)
{
    const struct topic_files *files = &catalog->topics[topic];
    return topics_can_evict(state, topic, files->last, files->bytes);
}

bool event_spill_can_evict(const struct state *state, const struct event_catalog *catalog)
{
    for (uint32_t topic = 0; topic < TOPICS; topic++)
        if (can_evict_from(state, catalog, topic))
            return true;
    return false;
}

int event_spill_evict(struct state *state, const struct event_catalog *catalog)
{
    for (uint32_t topic = 0; topic < TOPICS; topic++) {
        const struct topic_files *files = &catalog->topics[topic];
        for (int step = 0; step < EVICTION_STEPS && can_evict_from(state, catalog, topic); step++) {
            int error = heap_reserve(&state->heap, HEAP_FREE);
            if (error)
                return error;
            topics_evict(state, topic, files->last, files->bytes);
        }
    }
    return 0;
}

/* Drafting a frame */

/* The topic that should give up some events, or TOPICS. */
static uint32_t choose_topic(const struct event_spill *spill)
{
    const struct topics *topics = topics_of(spill->state);
    uint32_t largest = 0;
    for (uint32_t topic = 0; topic < TOPICS; topic++) {
        const struct stream *stream = &topics->streams[topic];
        if (stream->newest - stream->dropped > spill->options.events_max)
            return topic;
        if (topics_evictable_bytes(topics, topic) > topics_evictable_bytes(topics, largest))
            largest = topic;
    }
    uint64_t bytes = evictable_bytes(topics);
    uint64_t limit = limit_now(&spill->state->heap, bytes);
    return bytes > limit - MIN(limit / 2, SLACK_MAX) ? largest : TOPICS;
}

static void draft_owner(struct event_draft *draft, struct view *view,
                        const struct event_owner *owner)
{
    uint64_t before = owner_count_up_to(view, owner, draft->first - 1);
    uint64_t end = owner_count_up_to(view, owner, draft->first - 1 + event_draft_count(draft));
    if (end == before)
        return;
    for (uint64_t nth = before + 1; nth <= end; nth++)
        event_draft_add_place(draft, (uint16_t)(owner_number_of(view, owner, nth) - draft->first));
    struct event_frame_owner entry = {
        .before = before,
        .previous = owner_number_of(view, owner, before),
        .count = (uint16_t)(end - before),
        .first_place = (uint16_t)(owner_number_of(view, owner, before + 1) - draft->first),
        .last_place = (uint16_t)(owner_number_of(view, owner, end) - draft->first),
    };
    event_draft_add_owner(draft, entry, text_at(owner, sizeof *owner));
}

struct owner_list {
    const struct heap *heap;
    struct buffer each; /* of pointers */
};

static void list_owner(shm_ref ref, void *context)
{
    struct owner_list *list = context;
    const void *owner = heap_peek(list->heap, ref);
    buffer_append(&list->each, &owner, sizeof owner);
}

static int compare_owners(const void *a, const void *b)
{
    return bytes_compare(text_at(*(const void *const *)a, sizeof(struct event_owner)),
                         text_at(*(const void *const *)b, sizeof(struct event_owner)));
}

static void draft_owners(struct event_draft *draft, struct state *state)
{
    struct view *view = &state->heap.latest;
    struct owner_list list = {&state->heap};
    uint32_t cursor = 0;
    do
        cursor = index_scan(view, &topics_of(state)->owners.by_name, cursor, list_owner, &list);
    while (cursor != 0);
    const void **owners = (const void **)list.each.data;
    size_t count = list.each.size / sizeof *owners;
    if (count > 1)
        qsort(owners, count, sizeof *owners, compare_owners);
    for (size_t i = 0; i < count; i++)
        draft_owner(draft, view, owners[i]);
    draft->owners.failed |= list.each.failed;
    buffer_free(&list.each);
}

static void make_draft(struct event_spill *spill, uint32_t topic)
{
    const struct stream *stream = &topics_of(spill->state)->streams[topic];
    struct event_draft *draft = &spill->draft;
    *draft = (struct event_draft){topic, stream->dropped + 1};
    /* Events that are committed already can be written without a wait. */
    uint64_t last = spill->committed.newest[topic] > stream->dropped
                        ? spill->committed.newest[topic]
                        : stream->newest;
    last = MIN(last, stream->dropped + EVENT_FRAME_EVENTS_MAX);
    /* The latest stay in memory, for the consumers that keep up. */
    uint64_t most_bytes = usual_limit(&spill->state->heap) / 4;
    most_bytes = MIN(most_bytes, spill->options.frame_bytes);
    struct stream_cursor cursor;
    stream_open(&cursor, &spill->state->heap.latest, stream, stream->dropped);
    while (cursor.number < last && draft->events.size < most_bytes)
        event_draft_add_event(draft, stream_next(&cursor));
    if (topic == TOPIC_COUPON)
        draft_owners(draft, spill->state);
}

/* File jobs. Each plan_ function returns whether it has planned one. */

static void rest(struct event_spill *spill, int error, const char *name)
{
    fail_errno(&spill->failure, error, "cannot keep events on disk%s%s", name[0] ? ", in " : "",
               name);
    spill->was_refused_disk = error == -ENOSPC || error == -EDQUOT;
    spill->rest_until_ms = spill->steady_ms + REST_MS;
}

static bool plan(struct event_spill *spill, uint32_t topic, struct file_job job,
                 void (*on_success)(struct event_spill *spill, int result))
{
    spill->job = job;
    spill->job.name = spill->name.text;
    spill->job_topic = topic;
    spill->on_success = on_success;
    return true;
}

static struct file_name file_name_of(const struct event_spill *spill, uint32_t topic,
                                     uint64_t first)
{
    return event_file_name(spill->catalog->reliance.generation, topic, first);
}

static void close_file(struct event_spill *spill, uint32_t topic)
{
    spill->to_close = spill->open[topic].file;
    spill->open[topic].file = -1;
}

bool event_spill_end_file(struct event_spill *spill, uint32_t topic)
{
    if (event_spill_is_under_way(spill) || event_spill_is_failing(spill) || spill->to_close >= 0)
        return false;
    close_file(spill, topic);
    return true;
}

uint64_t event_spill_reach(const struct event_spill *spill, uint32_t topic)
{
    if (spill->frame && spill->frame->topic == topic)
        return event_frame_last(spill->frame);
    if (spill->draft.first > 0 && spill->draft.topic == topic)
        return spill->draft.first - 1 + event_draft_count(&spill->draft);
    return spill->catalog->topics[topic].last;
}

static void on_synced(struct event_spill *spill, int result)
{
    (void)result;
    spill->must_sync = false;
    if (spill->floor.gone == 0)
        return;
    uint32_t topic = spill->floor_topic;
    struct event_floor before = spill->catalog->topics[topic].floor;
    if (before.gone > 0)
        spill->to_remove[0] = event_floor_name(spill->catalog->reliance.generation, topic, before);
    const struct spill_file *open = &spill->open[topic];
    if (open->file >= 0 && open->first <= spill->floor.gone) {
        if (open->size == 0)
            spill->to_remove[1] = file_name_of(spill, topic, open->first);
        close_file(spill, topic);
    }
    event_catalog_raise_floor(spill->catalog, topic, spill->floor);
    spill->floor = (struct event_floor){0};
}

static void on_leftover_removed(struct event_spill *spill, int result)
{
    (void)result;
    spill->to_remove[!spill->to_remove[0].text[0]].text[0] = 0;
}

static void on_file_removed(struct event_spill *spill, int result)
{
    (void)result;
    event_catalog_drop_oldest_file(spill->catalog, spill->job_topic);
}

static bool plan_removal(struct event_spill *spill)
{
    for (uint32_t topic = 0; topic < TOPICS; topic++) {
        const struct stored_frame *oldest = event_catalog_oldest(spill->catalog, topic);
        if (oldest && oldest->first <= spill->catalog->topics[topic].floor.gone) {
            spill->name = file_name_of(spill, topic, oldest->file_first);
            return plan(spill, topic, (struct file_job){FILE_JOB_REMOVE}, on_file_removed);
        }
    }
    const struct file_name *name = &spill->to_remove[!spill->to_remove[0].text[0]];
    if (!name->text[0])
        return false;
    spill->name = *name;
    return plan(spill, 0, (struct file_job){FILE_JOB_REMOVE}, on_leftover_removed);
}

static void on_floor_created(struct event_spill *spill, int file)
{
    spill->to_close = file;
    spill->must_sync = true;
}

/* A floor lies between two files, or else just before a frame that follows a hole. */
static uint64_t floor_wanted(const struct event_spill *spill, uint32_t topic)
{
    const struct topic_files *files = &spill->catalog->topics[topic];
    uint64_t gone = spill->committed.gone[topic];
    if (spill->frame && spill->frame->topic == topic && spill->frame->first > files->last + 1)
        return spill->frame->first - 1;
    if (gone >= files->last)
        return files->last;
    const struct stored_frame *needed = event_catalog_find(spill->catalog, topic, gone + 1);
    return needed ? needed->file_first - 1 : 0;
}

static bool plan_floor(struct event_spill *spill)
{
    for (uint32_t topic = 0; topic < TOPICS; topic++) {
        struct event_floor before = spill->catalog->topics[topic].floor;
        uint64_t gone = floor_wanted(spill, topic);
        if (gone <= before.gone)
            continue;
        spill->floor_topic = topic;
        spill->floor = (struct event_floor){gone, MAX(spill->committed.batch, before.batch)};
        spill->name = event_floor_name(spill->catalog->reliance.generation, topic, spill->floor);
        return plan(spill, topic, (struct file_job){FILE_JOB_CREATE}, on_floor_created);
    }
    return false;
}

static void on_file_created(struct event_spill *spill, int file)
{
    spill->open[spill->job_topic] = (struct spill_file){file, spill->frame->first};
    spill->must_sync = true;
}

static void add_to_catalog(struct event_spill *spill)
{
    struct spill_file *open = &spill->open[spill->frame->topic];
    int error = event_catalog_add(spill->catalog, spill->frame, open->first, open->size);
    INVARIANT(error != -EBADMSG);
    if (error) {
        rest(spill, error, "");
        return;
    }
    open->size += event_frame_span(spill->frame);
    if (open->size >= spill->options.file_bytes)
        close_file(spill, spill->frame->topic);
    spill->failure.text[0] = 0;
    drop_frame(spill);
}

static void on_written(struct event_spill *spill, int result)
{
    (void)result;
    spill->is_written = true;
    add_to_catalog(spill);
}

/* A write that has failed is made again, whole and in the same place. */
static bool plan_write(struct event_spill *spill)
{
    const struct event_frame *frame = spill->frame;
    const struct spill_file *open = &spill->open[frame->topic];
    spill->name = file_name_of(spill, frame->topic, open->file < 0 ? frame->first : open->first);
    if (log_space_for_events(spill->files->space(spill->files)) <
        event_frame_span(frame) + spill->log_bytes) {
        rest(spill, -ENOSPC, spill->name.text);
        return false;
    }
    if (open->file < 0)
        return plan(spill, frame->topic, (struct file_job){FILE_JOB_CREATE}, on_file_created);
    struct file_job job = {FILE_JOB_WRITE, .file = open->file,
                           .data = {(const char *)frame, event_frame_span(frame)}, open->size};
    return plan(spill, frame->topic, job, on_written);
}

static void seal_if_committed(struct event_spill *spill)
{
    const struct event_draft *draft = &spill->draft;
    const struct spill_mark *committed = &spill->committed;
    uint64_t before = draft->first - 1;
    bool follows_hole = before > spill->catalog->topics[draft->topic].last;
    if (committed->newest[draft->topic] < before + event_draft_count(draft) ||
        (follows_hole && committed->gone[draft->topic] < before))
        return;
    spill->frame = event_draft_seal(draft, committed->log_id, committed->batch);
    event_draft_free(&spill->draft);
    if (!spill->frame)
        rest(spill, -ENOMEM, "");
}

static void prepare_frame(struct event_spill *spill)
{
    const struct event_frame *frame = spill->frame;
    if (frame && event_frame_last(frame) <= spill->committed.gone[frame->topic])
        drop_frame(spill);
    if (!spill->frame && spill->draft.first == 0) {
        uint32_t topic = choose_topic(spill);
        if (topic == TOPICS)
            spill->failure.text[0] = 0;
        else if (!event_spill_can_evict(spill->state, spill->catalog))
            make_draft(spill, topic);
    }
    if (spill->draft.first > 0)
        seal_if_committed(spill);
}

/* What frees disk comes before what takes more. */
static bool plan_job(struct event_spill *spill)
{
    if (spill->is_written)
        add_to_catalog(spill);
    if (spill->is_written)
        return false;
    if (spill->to_close >= 0) {
        struct file_job job = {FILE_JOB_CLOSE, .file = spill->to_close};
        spill->to_close = -1;
        return plan(spill, 0, job, NULL);
    }
    if (spill->must_sync)
        return plan(spill, 0, (struct file_job){FILE_JOB_SYNC_DIRECTORY}, on_synced);
    if (plan_removal(spill))
        return true;
    prepare_frame(spill);
    return plan_floor(spill) || (spill->frame && plan_write(spill));
}

static void on_job_done(struct file_job *job, int result)
{
    struct event_spill *spill = OWNER_OF(job, struct event_spill, job);
    spill->working = false;
    if (!spill->on_success)
        return;
    if (result >= 0 || (job->kind == FILE_JOB_REMOVE && result == -ENOENT)) {
        spill->on_success(spill, result);
        return;
    }
    if (spill->on_success == on_floor_created)
        spill->floor = (struct event_floor){0};
    rest(spill, result, spill->name.text);
}

uint64_t event_spill_writing_bytes(const struct event_spill *spill)
{
    return spill->working && spill->job.kind == FILE_JOB_WRITE ? spill->job.data.size : 0;
}

void event_spill_advance(struct event_spill *spill, int64_t steady_ms, uint64_t log_bytes)
{
    spill->log_bytes = log_bytes;
    spill->steady_ms = steady_ms;
    if (spill->working || steady_ms < spill->rest_until_ms || !plan_job(spill))
        return;
    spill->working = true;
    spill->job.done = on_job_done;
    spill->files->start(spill->files, &spill->job);
}

bool event_spill_run(struct event_spill *spill)
{
    if (event_spill_is_failing(spill) || !plan_job(spill))
        return false;
    on_job_done(&spill->job, spill->files->run(spill->files, &spill->job));
    return true;
}
