/* Another process, which fills a world's disk at any moment and later makes room again. */
#pragma once

#include "shm/base/bytes.h"

struct world;

struct full_disk {
    bool happens;
    /* The writes in this batch of the log, and in later ones, were admitted on today's disk. */
    uint64_t informed_batch;
};

/* At the start of each turn, after the clocks have moved. */
void full_disk_step(struct world *world);

/* After each commit. On a disk that says how full it is, a write that was admitted must fit. */
void full_disk_check(struct world *world);

void full_disk_make_room(struct world *world);
