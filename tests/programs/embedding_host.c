/*
 * A program with the engine inside it, on a manual clock, until SIGTERM:
 *
 *     embedding-host DIR PORT [TENANTS]
 */
#include "hotshelf.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGTERM);
    sigprocmask(SIG_BLOCK, &stops, NULL);

    hotshelf_options options = HOTSHELF_OPTIONS_INIT;
    options.port = (uint16_t)strtoul(argv[2], NULL, 10);
    options.manual_clock = true;
    options.tenants_file = argv[3];
    hotshelf *handle;
    int error = hotshelf_open(&handle, argv[1], &options);
    if (error) {
        fprintf(stderr, "%s\n", hotshelf_message(handle));
    } else {
        fprintf(stderr, "ready on loopback port %u,\n", options.port);
        sigwait(&stops, &(int){0});
    }
    hotshelf_close(handle);
    return error != 0;
}
