#pragma once

#include "engine/core/call.h"

/* The key must exist, though it may have expired. Wakes the writes that wait for its tombstone. */
hotshelf_status key_delete(struct call *call, struct bytes key);
