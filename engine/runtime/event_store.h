/* The engine's side of events on disk: it drives the parts that write, remove and read the files.
 */
#pragma once

#include "engine/command/command.h"

struct engine;

/* After recovery, and writer_init(). */
void event_store_open(struct engine *engine);

/* No job may be running. It must come before writer_destroy(). */
void event_store_close(struct engine *engine);

/* Each commit calls the first before it seals the open batch, and the second at its end. */
void event_store_evict(struct engine *engine);
void event_store_advance(struct engine *engine);

/* Works out `is_behind` anew, as a follower must after each batch. */
void event_store_measure(struct engine *engine);

/*
 * In a leader that admits writes: logs its --events, unless that is stored. The first time, it
 * only joins a write, so a blank log stays blank. A log's first write can let no event go.
 */
void event_store_log_retention(struct engine *engine);

/*
 * Whether a follower may store a batch with facts of this size. Like a leader, it takes no more
 * than the events' memory has room for, so it can replay its log even if no file can be written.
 */
bool event_store_can_receive(const struct engine *engine, size_t size);

/* Whether a batch that could wait is to be written now, since events cannot leave memory before. */
bool event_store_hurries_log(const struct engine *engine);

/* When a commit is due for its sake, on the monotonic clock; or UNSET. */
int64_t event_store_due_ms(const struct engine *engine);

/* Whether a job is running. */
bool event_store_busy(const struct engine *engine);
