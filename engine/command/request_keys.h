/* The keys of a request that has been bound, by which it is routed among shards. */
#pragma once

#include "engine/command/command.h"
#include "engine/values/hash_slot.h"

#define REQUEST_KEYLESS (-1)
#define REQUEST_CROSSES_SLOTS (-2)

/* Zero unless its command is keyed. A wrong count of keys is left for the handler to refuse. */
size_t request_key_count(const struct request *request);
struct bytes request_key(const struct request *request, size_t index);

/* The slot of all its keys, or one of the two values above. */
int32_t request_slot(const struct request *request);
