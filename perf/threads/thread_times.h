/* The threads of a server: what each has used, and where each may run. */
#pragma once

#include "perf/harness/server_under_test.h"

struct thread_times {
    int64_t main_ns;
    int64_t others_ns; /* the kernel's workers for its io_uring among them */
};

struct thread_times thread_times_of(const struct target *target);

/* Pins all but the main one, as target_pin() does. */
void thread_times_pin_others(const struct target *target, size_t first, size_t count);
