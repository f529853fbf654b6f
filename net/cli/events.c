#include "net/cli/cli.h"
#include "net/cli/json.h"
#include "shm/bytes.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#define LOOK_UP_MS 200 /* how often a follower sees to signals, and tries a lost server again */

struct following {
    struct cli_target target;
    const char *topic;
    hotshelf_bytes consumer;
    int64_t position;
    bool follow;
    int write_error;
    const volatile sig_atomic_t *stopping;
};

static void read_options(int argc, char **argv, struct following *following)
{
    static const struct option flags[] = {{"as", required_argument, NULL, 'c'},
                                          {"after", required_argument, NULL, 'a'},
                                          {"follow", no_argument, NULL, 'f'},
                                          CLI_TARGET_FLAGS,
                                          {0}};
    while (optind < argc) {
        int flag = cli_next_option(&cli_events, argc, argv, flags);
        if (flag == 'c')
            following->consumer = hotshelf_str(optarg);
        else if (flag == 'a')
            following->position = cli_integer("--after", 0, INT64_MAX);
        else if (flag == 'f')
            following->follow = true;
        else if (flag >= 0)
            cli_target_option(&following->target, flag);
        else if (!following->topic && optind < argc)
            following->topic = argv[optind++];
        else
            cli_expect_end(argc, argv);
    }
}

static int print_event(void *context, const hotshelf_event *event)
{
    struct following *following = context;
    if (json_print(event->whole))
        return *following->stopping;
    following->write_error = errno;
    return -1;
}

static int pass_on(hotshelf *handle, struct following *following)
{
    for (bool lost = false; !*following->stopping;) {
        int result = hotshelf_events_follow(
            handle, following->topic, following->consumer, &following->position,
            following->follow ? LOOK_UP_MS : 0, print_event, following);
        if (result == -ECANCELED)
            return *following->stopping ? CLI_OK
                                        : cli_error(CLI_UNUSABLE, "cannot write an event: %s",
                                                    strerror(following->write_error));
        bool passing = following->follow && (result < 0 || result == HOTSHELF_TRYAGAIN);
        if (result && !passing)
            return cli_error(result > 0 ? CLI_FAILED : CLI_UNUSABLE, "%s",
                             hotshelf_message(handle));
        if (!following->follow)
            break;
        if (result && !lost)
            cli_error(CLI_OK, "%s; trying again", hotshelf_message(handle));
        lost = result != 0;
        if (lost)
            usleep(LOOK_UP_MS * 1000);
    }
    return CLI_OK;
}

static int events(int argc, char **argv)
{
    struct following following = {.position = HOTSHELF_RESUME};
    read_options(argc, argv, &following);
    if (!following.topic)
        return cli_error(CLI_UNUSABLE, "name a topic: todo, coupon or board");
    hotshelf *handle = cli_target_open(&following.target);
    following.stopping =
        cli_catch_stop(); /* what has been written is acknowledged before the end */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    int status = pass_on(handle, &following);
    hotshelf_close(handle);
    return status;
}

const struct subcommand cli_events = {
    "events",
    "Prints the events of a topic (todo, coupon or board) as lines of JSON.",
    "hotshelf events TOPIC [OPTION]...\n"
    "  --as CONSUMER   go on from that consumer's position, and acknowledge what is written out\n"
    "  --after ID      start after that event instead\n"
    "  --follow        wait for more, through restarts of the server, until SIGINT or "
    "SIGTERM\n" CLI_TARGET_USAGE
    "Exits 1 if the read was refused, as for a GAP, and 2 if it could not read or write.\n",
    events,
};
