#pragma once

#include "hotshelf.h"

/*
 * A topic keeps events only for a consumer that has sent an ACK. So this starts one that it does
 * not know at the oldest event. It is for one server, and not for a handle that routes.
 */
int events_follow_create_consumer(hotshelf *handle, const char *topic, hotshelf_bytes consumer);
