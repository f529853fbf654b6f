/* What the relay and attached readers are told of replication, through the segment's header. */
#pragma once

struct server;

void position_post(struct server *server);
