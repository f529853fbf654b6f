/*
 * The program's side of a planned restart. On SIGUSR2, the server first runs itself once more as a
 * trial, which checks the flags and exits. Only if that succeeds does it pause, and execute itself.
 * The environment tells a trial and a successor what they are.
 */
#pragma once

#include "net/node/node.h"

struct restart {
    char **words;           /* of the command line, from `serve` on */
    const char *flags_path; /* or null */
    char *fixed_flags;      /* those that a restart may not change, one on each line */

    struct server *server;
    int signal_fd;
    pid_t trial, deputy; /* zero while there is none */
    char *flags_tried;   /* the text of the flags file, as the last trial had it */
    char *flags_passed;  /* the same, once a trial has succeeded */
};

/*
 * The text of a --flags-file, which the caller frees; or null, with the cause printed. A trial and
 * a successor get what the server read when it was told to restart.
 */
char *restart_read_flags(const char *path);

bool restart_is_trial(void);

/* Returns the exit status, and prints why if that is not zero. */
int restart_try(const struct restart *restart, const struct server_options *options);

/* Takes over from a predecessor if there is one, and otherwise calls node_open(). */
int restart_open_node(struct restart *restart, struct server_node *node,
                      const struct node_options *options, struct failure *failure);

/* `signal_fd` is a signalfd for SIGUSR2 and SIGCHLD. */
void restart_watch(struct restart *restart, struct server *server, int signal_fd);

/* Once the server is paused. It returns only if it fails. */
int restart_execute(struct restart *restart, struct server_node *node, struct failure *failure);

void restart_destroy(struct restart *restart);
