/* Exit statuses, and messages on standard error. */
#pragma once

enum cli_exit {
    CLI_OK = 0,
    CLI_FAILED = 1,   /* a refused command, damaged data, a server that cannot go on */
    CLI_UNUSABLE = 2, /* a wrong command line, or no server to talk to */
};

/* Prints "hotshelf: ..." on standard error, and returns `status`. */
__attribute__((format(printf, 2, 3))) int cli_error(int status, const char *format, ...);
