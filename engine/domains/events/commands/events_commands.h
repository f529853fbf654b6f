/* The commands of the event log, for the library. */
#pragma once

#include "engine/command/command.h"

extern const struct command_group events_commands;

extern const struct command events_read, events_ack, events_info, user_erase;
extern const struct command mirror_begin, mirror_info, mirror_scan, mirror_restored;

/* How long a request of `events_read` may block. */
int64_t events_block_ms(const struct request *request);
