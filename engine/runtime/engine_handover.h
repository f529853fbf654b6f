/*
 * The engine's part in a planned restart. It pauses, which leaves all that it has done synced and
 * published, and is then handed over with its segment and its open files. The successor goes on in
 * the same epoch and role, so to other nodes the restart is no more than a short freeze.
 */
#pragma once

#include "engine/runtime/engine.h"

/* Big work that is under way and could not be handed over, in words; or null. */
const char *engine_obstacle(const struct engine *engine);

/* Take turns, without requests, until it is paused. An obstacle may still come up meanwhile. */
void engine_pause(struct engine *engine);
bool engine_is_paused(const struct engine *engine);

/* Calls a pause off, unless a stop has taken its place. */
void engine_unpause(struct engine *engine);

/*
 * For a paused engine whose segment can be kept. In the successor this takes the place of
 * engine_open(). The options may differ only in `events_kept`, `after_bytes` and `memory_bytes`,
 * and the last can only raise the limit.
 */
void engine_hand_over(struct engine *engine, const struct engine_options *options,
                      struct files *files, struct handover *handover);
