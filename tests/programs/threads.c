/*
 *     threads DIR
 *
 * For ThreadSanitizer, under which Criterion cannot run: an embedded engine with all its threads at
 * work, and callers who write, read and ask for checkpoints through clones of one handle.
 */
#include "hotshelf.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define CALLERS 3
#define ROUNDS 12
#define MEMBERS 1000 /* in a round: enough for the segment to be grown ahead */

static void expect(hotshelf *handle, int holds)
{
    if (!holds) {
        fprintf(stderr, "threads: a wrong result: %s\n", hotshelf_message(handle));
        exit(1);
    }
}

static void *call(void *argument)
{
    hotshelf *handle = argument;
    char key[32];
    char member[401];
    snprintf(key, sizeof key, "%p", argument);
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = round * MEMBERS; i < (round + 1) * MEMBERS; i++) {
            snprintf(member, sizeof member, "%0400d", i);
            hotshelf_value args[] = {hotshelf_arg(hotshelf_str(key)), hotshelf_arg_integer(i),
                                     hotshelf_arg(hotshelf_str(member))};
            expect(handle, hotshelf_send(handle, "ZADD", args, 3) == 0);
        }
        for (int i = 0; i < MEMBERS; i++)
            expect(handle, hotshelf_receive(handle, NULL) == 0);
        const hotshelf_value *count;
        hotshelf_value name = hotshelf_arg(hotshelf_str(key));
        expect(handle, hotshelf_call(handle, "ZCARD", &name, 1, &count) == 0 &&
                           count->integer == (round + 1) * MEMBERS);
        if (round % 4 == 0)
            expect(handle, hotshelf_call(handle, "SAVE", NULL, 0, NULL) == 0);
    }
    hotshelf_close(handle);
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    hotshelf_options options = HOTSHELF_OPTIONS_INIT;
    options.timeout_ms = 120000;
    hotshelf *handle;
    int error = hotshelf_open(&handle, argv[1], &options);
    expect(handle, error == 0);
    pthread_t callers[CALLERS];
    for (int i = 0; i < CALLERS; i++) {
        hotshelf *clone;
        expect(handle, hotshelf_clone(&clone, handle) == 0 &&
                           pthread_create(&callers[i], NULL, call, clone) == 0);
    }
    for (int i = 0; i < CALLERS; i++)
        pthread_join(callers[i], NULL);
    hotshelf_close(handle);
    return 0;
}
