#include "engine/domains/events/tasks/event_recovery.h"

#include "engine/domains/events/tasks/event_loader.h"

#include <errno.h>
#include <inttypes.h>

#define FOREIGN "%s does not belong with this data directory's log"

static int take_frame(struct event_recovery *recovery, struct event_walk *walk)
{
    const struct event_frame *frame = walk->frame;
    struct file_reader *reader = &walk->reader;
    if (recovery->batch > 0 && frame->log_id != recovery->log_id)
        return fail(reader->failure, -EBADMSG, "%s and %s are of different data directories",
                    recovery->witness.text, reader->name.text);
    if (frame->batch >= recovery->batch) {
        recovery->log_id = frame->log_id;
        recovery->batch = frame->batch;
        recovery->witness = reader->name;
    }
    int error = walk->reads_bodies ? event_loader_check_body(frame) : 0;
    if (!error)
        error = event_catalog_add(recovery->catalog, frame, walk->file_first, walk->offset);
    if (error == -EBADMSG)
        return event_file_refuse(reader->failure, reader->name.text, walk->offset);
    return error ? fail_errno(reader->failure, error, "cannot load %s", reader->name.text) : 0;
}

static int read_topic(struct event_recovery *recovery, struct event_listing *listing,
                      uint32_t topic, struct failure *failure)
{
    event_catalog_raise_floor(recovery->catalog, topic, listing->floors[topic]);
    struct event_walk walk;
    event_walk_open(&walk, listing, topic, !recovery->spill, failure);
    int result;
    while ((result = event_walk_next(&walk)) > 0 && (result = take_frame(recovery, &walk)) == 0)
        continue;
    recovery->ends[topic] = (struct event_files_end){walk.file_first, walk.end};
    event_walk_close(&walk);
    return result;
}

static int read_files(struct event_recovery *recovery, const struct event_reliance *reliance,
                      struct failure *failure)
{
    struct event_listing listing;
    recovery->catalog->reliance.generation = reliance->generation;
    int error = event_listing_open(&listing, recovery->files, reliance, false, failure);
    for (uint32_t topic = 0; topic < TOPICS && !error; topic++)
        error = read_topic(recovery, &listing, topic, failure);
    event_listing_close(&listing);
    return error;
}

/* This is put off for as long as it can be, so that a start which is refused changes nothing. */
static int tidy(struct event_recovery *recovery, struct failure *failure)
{
    if (!recovery->spill || recovery->is_tidy)
        return 0;
    recovery->is_tidy = true;
    int error =
        event_files_tidy(recovery->files, recovery->catalog->reliance.generation, recovery->ends);
    return error ? fail_errno(failure, error, "cannot tidy the files of events") : 0;
}

static int check_coverage(const struct event_catalog *catalog, const struct state *state,
                          struct failure *failure)
{
    const struct topics *topics = heap_peek(&state->heap, state->root->topics);
    for (uint32_t topic = 0; topic < TOPICS; topic++) {
        uint64_t last = catalog->topics[topic].last;
        if (topics->streams[topic].dropped > MAX(last, topics->retention[topic].gone))
            return fail(failure, -EBADMSG, "%s is missing",
                        event_file_name(catalog->reliance.generation, topic, last + 1).text);
    }
    return 0;
}

/* Returns the error that is to end recovery, if any. */
static int judge(struct event_recovery *recovery, int error, struct failure *failure)
{
    if (recovery->spill || (error != -EBADMSG && error != -EIO))
        return error;
    event_catalog_free(recovery->catalog);
    recovery->batch = 0;
    recovery->error = error;
    recovery->failure = *failure;
    return 0;
}

static int begin(struct restore_hooks *hooks, struct state *state, const struct recovery *so_far,
                 struct failure *failure)
{
    struct event_recovery *recovery = OWNER_OF(hooks, struct event_recovery, hooks);
    struct event_spill *spill = recovery->spill;
    event_catalog_free(recovery->catalog);
    struct failure spill_failure = recovery->spill_failure;
    event_recovery_init(recovery, recovery->files, recovery->catalog, spill);
    recovery->spill_failure = spill_failure;
    if (spill) {
        struct spill_options options = spill->options;
        event_spill_destroy(spill);
        event_spill_init(spill, state, recovery->files, recovery->catalog, &options);
    }
    int error = read_files(recovery, &so_far->events, failure);
    return judge(recovery, error ? error : check_coverage(recovery->catalog, state, failure),
                 failure);
}

/* The floors count even if this start keeps more events than the last, and so has let fewer go. */
static int let_go(struct event_recovery *recovery, struct state *state, struct failure *failure)
{
    int error = heap_reserve(&state->heap, HEAP_FREE);
    for (uint32_t topic = 0; topic < TOPICS && !error; topic++)
        topics_trim(state, topic, recovery->catalog->topics[topic].floor.gone);
    while (!error && event_spill_can_evict(state, recovery->catalog))
        error = event_spill_evict(state, recovery->catalog);
    return error ? fail_errno(failure, error, "cannot free the memory of events") : 0;
}

/* The state is that of batch `latest`, and the log is known to be synced up to `durable`. */
static int make_room(struct event_recovery *recovery, struct state *state, struct spill_mark latest,
                     uint64_t durable, struct failure *failure)
{
    struct event_spill *spill = recovery->spill;
    int error = let_go(recovery, state, failure);
    if (!spill)
        return error;
    event_spill_note(spill, latest, durable, 0);
    while (!error && event_spill_room(spill) == 0 && !(error = tidy(recovery, failure)) &&
           event_spill_run(spill))
        error = let_go(recovery, state, failure);
    if (event_spill_is_failing(spill))
        recovery->spill_failure = spill->failure;
    return error;
}

static int before_batch(struct restore_hooks *hooks, struct state *state,
                        const struct batch_header *header, struct failure *failure)
{
    return make_room(OWNER_OF(hooks, struct event_recovery, hooks), state,
                     (struct spill_mark){header->log_id, header->number - 1}, header->durable,
                     failure);
}

static int check_against_log(const struct event_recovery *recovery, const struct state *state,
                             const struct batch_header *last, struct failure *failure)
{
    if (recovery->batch > last->number || (recovery->batch > 0 && recovery->log_id != last->log_id))
        return fail(failure, -EBADMSG, FOREIGN, recovery->witness.text);
    const struct event_catalog *catalog = recovery->catalog;
    const struct topics *topics = heap_peek(&state->heap, state->root->topics);
    for (uint32_t topic = 0; topic < TOPICS; topic++) {
        const struct topic_files *files = &catalog->topics[topic];
        if (files->last <= topics->streams[topic].newest)
            continue;
        const struct stored_frame *frame = event_catalog_find(catalog, topic, files->last);
        uint64_t generation = catalog->reliance.generation;
        return fail(failure, -EBADMSG, FOREIGN,
                    (frame ? event_file_name(generation, topic, frame->file_first)
                           : event_floor_name(generation, topic, files->floor))
                        .text);
    }
    return 0;
}

static int end(struct restore_hooks *hooks, struct state *state, const struct recovery *whole,
               struct failure *failure)
{
    struct event_recovery *recovery = OWNER_OF(hooks, struct event_recovery, hooks);
    int error = check_against_log(recovery, state, &whole->end.last, failure);
    if ((error = judge(recovery, error, failure)) || (error = tidy(recovery, failure)))
        return error;
    const struct batch_header *last = &whole->end.last;
    bool is_checkpoints = whole->log_size == 0; /* which comes into force only once it is synced */
    return make_room(recovery, state, (struct spill_mark){last->log_id, last->number},
                     is_checkpoints ? last->number : 0, failure);
}

void event_recovery_init(struct event_recovery *recovery, struct files *files,
                         struct event_catalog *catalog, struct event_spill *spill)
{
    *recovery = (struct event_recovery){{begin, before_batch, end}, files, catalog, spill};
}
