/* Whether this shard may run a request. */
#pragma once

#include "engine/core/call.h"

/* MOVED here names only the slot. The host adds the address, or has the request wait. */
hotshelf_status routing_check(struct call *call);
