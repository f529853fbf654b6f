#include "engine/checkpoint/restore.h"
#include "engine/wal/directory.h"
#include "net/cli/cli.h"
#include "net/toolkit/free_memory.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#define NICENESS 10
#define MEMORY_MARGIN_SHARE 4

struct image_options {
    const char *dir;
    pid_t server;
    uint64_t needed_bytes;
    struct state_options state;
};

static struct image_options read_options(int argc, char **argv)
{
    static const struct option flags[] = {
        {"dir", required_argument, NULL, 'd'},
        {"server", required_argument, NULL, 's'},
        {"memory", required_argument, NULL, 'm'},
        {"needs", required_argument, NULL, 'n'},
        {"events", required_argument, NULL, 'e'},
        {"clock", required_argument, NULL, 'c'},
        {0},
    };
    struct image_options given = {CLI_DEFAULT_DIR};
    for (int flag; (flag = cli_next_option(&cli_image, argc, argv, flags)) >= 0;) {
        if (flag == 'd')
            given.dir = optarg;
        else if (flag == 's')
            given.server = (pid_t)cli_integer("--server", 1, INT32_MAX);
        else if (flag == 'm')
            given.state.memory_bytes = cli_memory();
        else if (flag == 'n')
            given.needed_bytes = (uint64_t)cli_integer("--needs", 0, INT64_MAX);
        else if (flag == 'e')
            given.state.events_kept = (uint64_t)cli_integer("--events", 1, EVENTS_KEPT_MAX);
        else
            given.state.manual_clock =
                cli_choice("--clock", (const char *[]){"real", "manual", NULL});
    }
    cli_expect_end(argc, argv);
    return given;
}

/* The server comes first: for the processor, and if memory runs out after all. */
static void give_way(void)
{
    prctl(PR_SET_NAME, "hotshelf-image");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + NICENESS);
    FILE *score = fopen("/proc/self/oom_score_adj", "we");
    if (!score)
        return;
    fputs("1000", score);
    fclose(score);
}

static int make_image(const struct image_options *options, struct failure *failure)
{
    uint64_t needed = options->needed_bytes + options->needed_bytes / MEMORY_MARGIN_SHARE;
    uint64_t free_bytes = free_memory_bytes();
    if (free_bytes < needed)
        return fail(failure, -ENOMEM,
                    "it needs %" PRIu64 "M of memory for a while, and %" PRIu64 "M are free",
                    needed / MIB, free_bytes / MIB);
    struct directory directory;
    int error = directory_open(&directory, options->dir, DIRECTORY_SHARED, failure);
    if (error)
        return error;
    error = restore_to_image(&options->state, &directory.files, failure);
    directory_close(&directory);
    return error;
}

static int image(int argc, char **argv)
{
    struct image_options options = read_options(argc, argv);
    give_way();
    if (getppid() != options.server)
        return cli_error(CLI_UNUSABLE, "an image is made only for hotshelf serve");
    struct failure failure;
    if (make_image(&options, &failure))
        return cli_error(CLI_FAILED, "made no image of the checkpoint: %s", failure.text);
    return CLI_OK;
}

const struct subcommand cli_image = {
    "image",
    "Makes a checkpoint's image, for a quicker start. A server starts it by itself.",
    "hotshelf image\n",
    image,
};
