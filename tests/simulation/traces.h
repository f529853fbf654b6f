/*
 * Checks that a purge leaves no trace. Some of the traffic is for the *doomed* user, who is erased
 * now and then, and whose name is never used after that.
 */
#pragma once

#include <stdbool.h>

#define DOOMED_PREFIX "doomed"

struct world;

/*
 * At a start, and when a purge has ended: no file, and no byte of the segment, may have the name of
 * such a user whose erasure is in the log and is no longer pending.
 */
void traces_check(struct world *world, bool at_start);
