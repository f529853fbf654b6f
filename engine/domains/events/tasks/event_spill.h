/*
 * Keeps the events in memory within their share, by writing the oldest to files, and removes the
 * files that nobody needs any more. Every node does this for itself, and logs nothing of it.
 *
 * An event leaves memory only once it is gone, or durable in a file. And the files act only on what
 * has been committed: a frame has no event, and a floor rests on no ACK, that a crash could undo.
 */
#pragma once

#include "engine/domains/events/model/event_catalog.h"
#include "engine/domains/events/model/topics.h"

/* Tests make these tiny. Zero is the default of each. */
struct spill_options {
    uint64_t events_max; /* in memory, of one topic, whatever their size */
    size_t frame_bytes, file_bytes;
};

/* How far the topics had got when a batch of the log was the latest. */
struct spill_mark {
    uint64_t log_id, batch;
    uint64_t pending; /* see engine_pending() */
    uint64_t newest[TOPICS], gone[TOPICS];
};

/* The file that a topic's next frame goes to. */
struct spill_file {
    int file; /* negative if there is none yet */
    uint64_t first, size;
};

struct event_spill {
    struct state *state;
    struct files *files;
    struct event_catalog *catalog;
    struct spill_options options;
    struct spill_mark committed, next;
    uint64_t log_bytes; /* see event_spill_advance() */

    struct event_draft draft;  /* waits for its events to be committed; `first` is zero if none */
    struct event_frame *frame; /* then, for its write and its place in the catalog */
    bool is_written;
    struct spill_file open[TOPICS];

    /* A floor that has been created, and that the directory's sync will put in force. */
    uint32_t floor_topic;
    struct event_floor floor;
    bool must_sync;
    int to_close;
    struct file_name to_remove[2]; /* the floor before it, and a file with no frame; or empty */

    struct file_job job;
    struct file_name name;
    void (*on_success)(struct event_spill *spill, int result);
    uint32_t job_topic;
    bool working;

    int64_t steady_ms, rest_until_ms; /* on the monotonic clock */
    struct failure failure;           /* empty unless the last attempt has failed */
    bool was_refused_disk;            /* that is why */
};

void event_spill_init(struct event_spill *spill, struct state *state, struct files *files,
                      struct event_catalog *catalog, const struct spill_options *options);

/* No job may be running. */
void event_spill_destroy(struct event_spill *spill);

/*
 * While no job is running, and not `is_written`. A frame that has yet to be written is left behind,
 * as its events are still in memory. The successor's has had event_spill_init().
 */
void event_spill_hand_over(struct event_spill *spill, struct handover *handover);

/*
 * Says which batch holds the latest state, or will; and which are committed and published by now.
 */
void event_spill_note(struct event_spill *spill, struct spill_mark latest, uint64_t committed,
                      uint64_t published);

/* Whether event_spill_evict() has anything to do. */
bool event_spill_can_evict(const struct state *state, const struct event_catalog *catalog);

/* Frees a MiB or so of the memory of events that are gone or in files. Fails as heap_reserve(). */
int event_spill_evict(struct state *state, const struct event_catalog *catalog);

/*
 * Each turn: starts the next file job, if there is one to do and none is running. A frame leaves
 * the log so many bytes of the disk.
 */
void event_spill_advance(struct event_spill *spill, int64_t steady_ms, uint64_t log_bytes);

/* The size of the frame that is being written, or zero. */
uint64_t event_spill_writing_bytes(const struct event_spill *spill);

/* Does that job at once, blocking. False if there is none, or it has failed. */
bool event_spill_run(struct event_spill *spill);

/* Has the topic's next frame begin a new file. False if that cannot be done just now. */
bool event_spill_end_file(struct event_spill *spill, uint32_t topic);

/* The number of the topic's last event that has been copied for a frame, or is in a file. */
uint64_t event_spill_reach(const struct event_spill *spill, uint32_t topic);

/* How many more bytes of events memory should take before some have left it. */
uint64_t event_spill_room(const struct event_spill *spill);

static inline bool event_spill_is_under_way(const struct event_spill *spill)
{
    return spill->working || spill->draft.first > 0 || spill->frame;
}

static inline bool event_spill_is_failing(const struct event_spill *spill)
{
    return spill->failure.text[0] != 0;
}

static inline bool event_spill_lacks_disk(const struct event_spill *spill)
{
    return event_spill_is_failing(spill) && spill->was_refused_disk;
}
