/* Processes, with the calls for their threads, locks, children, signals, clocks and randomness. */
#pragma once

#include "simulation/cluster/descriptors.h"

struct process {
    uint32_t machine;
    int pid;
    int (*main)(char **arguments);
    char **arguments;
    struct process *parent, *child; /* a process has one child at most, which dies with it */
    struct descriptor_table descriptors;
    struct descriptor_table for_child; /* what its next child will inherit */
    struct description *stop_signals;  /* its signalfd for SIGTERM, once it has one */
    bool has_ended;
    int status; /* as it exited with, or PROCESS_KILLED */
    struct waiters waiters;
};

#define PROCESS_KILLED (-1)

/* It copies `arguments`, which may be null. A child that it spawns runs the same `main`. */
struct process *process_start(uint32_t machine, int (*main)(char **arguments), char **arguments);

/* SIGKILL and SIGTERM. Each does nothing to a process that has ended. */
void process_kill(struct process *process);
void process_terminate(struct process *process);

/* Returns its status. */
int process_await(struct process *process);

/* Starts the machine's steady clock anew, and sets its wall clock a little wrong. */
void machine_boot(uint32_t machine);
