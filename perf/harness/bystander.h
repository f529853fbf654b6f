/*
 * Sends requests while another client, the bystander, makes one small read after another. Each
 * read's wait is the server's processor time from its sending to its reply. This process may notice
 * a reply late, so that is capped by the real time until the kernel had the reply.
 */
#pragma once

#include "perf/harness/server_under_test.h"

struct bystander_result {
    int64_t longest_wait_ns;
    int64_t server_ns; /* its processor time for it all */
    char refusal[128]; /* the start of the first error among the replies, or empty */
};

/* `requests` are RESP, and go over a new connection. */
struct bystander_result bystander_watch(const struct target *target, struct bytes requests);
