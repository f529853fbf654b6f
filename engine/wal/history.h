/*
 * Bringing a follower's data directory into line with its leader's. The leader finds where the two
 * logs part; the follower then goes on from there, cuts its log back, or takes a checkpoint.
 *
 * Whatever changes a directory here needs its engine closed, and may be cut short by a crash at
 * any point: the directory then still opens, with a prefix of its old data or all of the new.
 */
#pragma once

#include "engine/wal/event_files.h"
#include "engine/wal/wal_tailer.h"

enum history_match {
    HISTORY_CONTINUES, /* the tailer is at the batch after the follower's last */
    HISTORY_FORKS,     /* `shared` is the last that the follower may have too */
    HISTORY_IS_GONE,   /* the follower is behind the kept log */
    HISTORY_UNKNOWN,   /* they part before the kept log begins */
};

/* For a leader whose log has `end`. Returns a history_match, or an error. Close the tailer. */
int history_match(struct wal_tailer *tailer, struct files *files, const struct log_place *end,
                  const struct batch_header *followers_last, struct batch_header *shared);

/* 1 if the log's last batch is a copy of another node's; 0 if it is not, or is no longer kept. */
int history_ends_received(struct files *files, const struct log_place *end);

enum history_remedy {
    HISTORY_CUT,     /* `cut` is the place after `shared` */
    HISTORY_REPLACE, /* the log alone cannot take the data back that far */
    HISTORY_KEEP,    /* it would lose what may have been acknowledged as replicated */
};

/* For a follower that has been told of a fork. Returns a history_remedy, or an error. */
int history_judge(struct files *files, const struct log_place *end, uint64_t doubtful,
                  const struct batch_header *shared, struct log_place *cut);

int history_cut(struct files *files, const struct log_place *cut);

/* What a leader sends in place of the log that it no longer has. */
struct history_base {
    int file;      /* its checkpoint; negative if it has none, and its first batch stands in */
    uint64_t size; /* the frames lie from the first block's end up to here */
    struct batch_header last;
    struct event_listing events; /* held; empty unless the checkpoint relies on some */
};

/* Leaves the tailer at the batch after `last`. Close both, even after an error. */
int history_open_base(struct history_base *base, struct wal_tailer *tailer, struct files *files,
                      const struct log_place *end);

void history_close_base(struct history_base *base, struct files *files);

static inline bool history_base_has_events(const struct history_base *base)
{
    return base->events.files != NULL;
}

/* Removes whatever has been fetched and not installed. Gives the generation to fetch events as. */
int history_discard_fetched(struct files *files, uint64_t *generation);

/*
 * Once the frames are in CHECKPOINT_FETCHED_NAME, and the events in their files: completes the
 * former, and verifies it all.
 */
int history_seal_fetched(struct files *files, uint64_t size, const struct batch_header *last,
                         const struct event_reliance *events, struct failure *failure);

/* Makes those files all the data of the directory. */
int history_install_fetched(struct files *files, uint64_t size, const struct batch_header *last);
