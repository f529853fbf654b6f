/* A data directory loaded into memory of the caller's own, to be checked or exported. */
#pragma once

#include "engine/checkpoint/restore.h"
#include "engine/values/topic.h"
#include "shm/base/buffer.h"

struct offline;
struct view;

/* These load as restore() and restore_live() do, and set `result` only on success. */
int offline_load(struct offline **result, const struct state_options *options, struct files *files,
                 struct restored *restored, struct failure *failure);
int offline_load_live(struct offline **result, const struct state_options *options,
                      struct files *files, uint64_t last_batch, struct recovery *recovery,
                      struct failure *failure);

void offline_free(struct offline *offline);

/* For command_read(). */
struct view *offline_view(struct offline *offline);

int64_t offline_time_ms(const struct offline *offline);
uint64_t offline_used_bytes(const struct offline *offline);

/* The id of the topic's last event, or zero. */
uint64_t offline_last_event(struct offline *offline, enum topic topic);

enum offline_users { OFFLINE_USERS_WITH_TODOS, OFFLINE_USERS_WITH_WALLETS };

/* Visits their names, in no order. A name lasts as long as `offline` does. */
void offline_visit_users(struct offline *offline, enum offline_users which,
                         void (*visit)(struct bytes user, void *context), void *context);

/* Runs every validator. Returns null, or what is wrong. */
const char *offline_check(struct offline *offline);

/* After offline_load(), which has read the event files and gone on past any damage: that error. */
int offline_check_events(const struct offline *offline, struct failure *failure);

/* A hash of the data, which is the same on all nodes at the same batch. Returns 0 or an error. */
int offline_digest(struct offline *offline, uint64_t *digest);

/* The domains' names, in the order that a checkpoint has them. Null after the last. */
const char *offline_domain_name(size_t position);
