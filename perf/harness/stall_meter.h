/*
 * Measures how long big work stalls other clients. A reader and a writer each send one request at a
 * time over TCP. Each request is timed by the wall clock and by the server's processor time. The
 * latter leaves out the disk, and the moments in which a virtual machine's host runs neither side.
 */
#pragma once

#include "perf/harness/caller.h"
#include "perf/harness/server_under_test.h"

#include <time.h>

struct stall_client {
    struct caller caller;
    hotshelf *handle;
    bool writes;
    clockid_t server_clock;
    int64_t worst_server_ns;
};

struct stall_meter {
    struct stall_client each[2];
};

void stall_meter_start(struct stall_meter *meter, struct target *target);

/* Stops both clients, and prints a line for each. */
void stall_meter_report(struct stall_meter *meter, const char *when);

/*
 * Meters a command until the memory in use has stopped changing, and reports under a title. Returns
 * how many milliseconds that took.
 */
int64_t stall_meter_run_command(struct target *target, const char *title, const char *command);

/* The same measure with no big work going on. */
void stall_meter_report_idle(struct target *target, int64_t duration_ms);
