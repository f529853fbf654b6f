/*
 * How long requests are held up while the server does big work: a reader and a writer ask one thing
 * at a time over TCP. Each request is timed by the wall, and by the server's processor time. The
 * second leaves out the disk, and the moments in which a virtual machine's host runs neither side.
 */
#pragma once

#include "perf/harness/caller.h"
#include "perf/harness/server_under_test.h"

#include <time.h>

struct bystander {
    struct caller caller;
    hotshelf *handle;
    bool writes;
    clockid_t server_clock;
    int64_t worst_server_ns;
};

struct bystanders {
    struct bystander each[2];
};

void bystanders_start(struct bystanders *bystanders, struct target *target);

/* Stops them, and prints a line for each. */
void bystanders_report(struct bystanders *bystanders, const char *when);

/*
 * Runs a command among bystanders, until the memory in use has stopped changing, and reports all
 * that under a title. Returns how long it took.
 */
int64_t bystanders_watch(struct target *target, const char *title, const char *command);

/* The same measure with no big work going on. */
void bystanders_report_idle(struct target *target, int64_t duration_ms);
