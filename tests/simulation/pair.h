/*
 * The simulator with two nodes, each on a disk of its own. It plays the parts of relay, network and
 * etcd: it ships batches and acks late or never, crashes either node at any call, and promotes the
 * follower while the old leader is dead or only deposed.
 */
#pragma once

#include "simulation/world.h"

void pair_run(uint64_t seed, struct statistics *statistics);
