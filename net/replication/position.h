/* Tells the relay and attached readers how far the log has come, through the segment's header. */
#pragma once

struct replication;

void position_post(struct replication *replication);
