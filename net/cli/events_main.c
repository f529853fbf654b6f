#include "net/cli/cli.h"
#include "net/cli/event_sink.h"
#include "net/toolkit/words.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#define LOOK_UP_MS 200 /* how often a follower sees to signals, and tries a lost server again */
#define BATCH_MAX 1000

struct following {
    struct cli_target target;
    hotshelf *handle;
    const char *topic, *consumer;
    int64_t position, batch;
    bool follow, peek;
    struct handover handover;
    bool owes_ack; /* of `position` */
};

static void take_option(struct following *following, int flag)
{
    if (flag == 'c')
        following->consumer = optarg;
    else if (flag == 'a')
        following->position = cli_integer("--after", 0, INT64_MAX);
    else if (flag == 'b')
        following->batch = cli_integer("--batch", 1, BATCH_MAX);
    else if (flag == 'e')
        following->handover.command = optarg;
    else if (flag == 'f')
        following->follow = true;
    else if (flag == 'p')
        following->peek = true;
    else
        cli_target_option(&following->target, flag);
}

static void read_options(int argc, char **argv, struct following *following)
{
    static const struct option flags[] = {{"as", required_argument, NULL, 'c'},
                                          {"after", required_argument, NULL, 'a'},
                                          {"batch", required_argument, NULL, 'b'},
                                          {"exec", required_argument, NULL, 'e'},
                                          {"follow", no_argument, NULL, 'f'},
                                          {"peek", no_argument, NULL, 'p'},
                                          CLI_TARGET_FLAGS,
                                          {0}};
    while (optind < argc) {
        int flag = cli_next_option(&cli_events, argc, argv, flags);
        if (flag >= 0)
            take_option(following, flag);
        else if (!following->topic && optind < argc)
            following->topic = argv[optind++];
        else
            cli_expect_end(argc, argv);
    }
    const char *command = following->handover.command;
    if (!following->topic)
        exit(cli_error(CLI_UNUSABLE, "name a topic: todo, coupon or board"));
    if (command && !command[strspn(command, " \t\n")]) /* the shell would exit 0 */
        exit(cli_error(CLI_UNUSABLE, "--exec needs a command"));
    if (following->peek && (!following->consumer || following->position != HOTSHELF_RESUME))
        exit(cli_error(CLI_UNUSABLE, "--peek goes with --as, and without --after"));
    following->handover.must_prove = following->consumer && !following->peek;
}

static int give_up(const struct following *following, int result)
{
    return cli_error(result > 0 ? CLI_FAILED : CLI_UNUSABLE, "%s",
                     hotshelf_message(following->handle));
}

/* An ACK covers all before it, and so would cover what --after has passed over. */
static int refuse_to_skip(const struct following *following)
{
    const hotshelf_value *info;
    int result = words_call(following->handle, WORDS_OF("EVENTS.INFO", following->topic), &info);
    if (result)
        return give_up(following, result);
    const hotshelf_value *stored =
        hotshelf_field(hotshelf_field(info, "consumers"), following->consumer);
    if (!stored || stored->integer >= following->position)
        return CLI_OK;
    return cli_error(CLI_FAILED,
                     "the consumer is at %" PRId64 ", so --after %" PRId64 " would acknowledge "
                     "events that it has not handled; to skip them, send EVENTS.ACK",
                     stored->integer, following->position);
}

static int read_batch(const struct following *following, const hotshelf_value **reply)
{
    hotshelf_value args[7] = {typed_word(following->topic), typed_word("COUNT"),
                              hotshelf_arg_integer(following->batch), typed_word("BLOCK"),
                              hotshelf_arg_integer(following->follow ? LOOK_UP_MS : 0)};
    size_t count = 5;
    if (following->position != HOTSHELF_RESUME) {
        args[count++] = typed_word("AFTER");
        args[count++] = hotshelf_arg_integer(following->position);
    } else if (following->consumer) {
        args[count++] = typed_word("AS");
        args[count++] = typed_word(following->consumer);
    }
    return hotshelf_call(following->handle, "EVENTS.READ", args, count, reply);
}

static int acknowledge(struct following *following)
{
    const hotshelf_value args[] = {typed_word(following->topic), typed_word(following->consumer),
                                   hotshelf_arg_integer(following->position)};
    int result = hotshelf_call(following->handle, "EVENTS.ACK", args, COUNT_OF(args), NULL);
    following->owes_ack = result != 0;
    return result;
}

/* Whether waiting may cure it. */
static bool is_passing(int result)
{
    return result < 0 || result == HOTSHELF_TRYAGAIN || result == HOTSHELF_LOADING ||
           result == HOTSHELF_MASTERDOWN;
}

static int pass_on(struct following *following)
{
    const volatile sig_atomic_t *stopping = cli_catch_stop();
    for (bool lost = false; !*stopping || following->owes_ack;) {
        const hotshelf_value *reply = NULL;
        int result = following->owes_ack ? acknowledge(following) : read_batch(following, &reply);
        bool may_pass = following->follow && is_passing(result);
        if (result && (!may_pass || (*stopping && following->owes_ack)))
            return give_up(following, result);
        if (result && !lost)
            cli_error(CLI_OK, "%s; trying again", hotshelf_message(following->handle));
        lost = result != 0;
        if (lost) {
            usleep(LOOK_UP_MS * 1000);
        } else if (reply && reply->list.count > 0) {
            int status = handover_batch(&following->handover, reply->list);
            if (status)
                return status;
            following->position = words_integer(&reply->list.items[reply->list.count - 1], "id");
            following->owes_ack = following->handover.must_prove;
        } else if (reply && !following->follow) {
            break;
        }
    }
    return CLI_OK;
}

static int events(int argc, char **argv)
{
    struct following following = {.position = HOTSHELF_RESUME, .batch = BATCH_MAX};
    read_options(argc, argv, &following);
    int status = handover_prepare(&following.handover);
    if (status)
        return status;
    following.handle = cli_target_open(&following.target);
    if (following.consumer && following.position != HOTSHELF_RESUME)
        status = refuse_to_skip(&following);
    if (!status)
        status = pass_on(&following);
    hotshelf_close(following.handle);
    return status;
}

const struct subcommand cli_events = {
    "events",
    "Hands over the events of a topic (todo, coupon or board) as lines of JSON.",
    "hotshelf events TOPIC [OPTION]...\n"
    "  --as CONSUMER   go on from that consumer's position, and acknowledge each batch once it is\n"
    "                  handled: --exec has exited 0, or the output is a file and is synced\n"
    "  --exec COMMAND  run it by sh for each batch, as its input, instead of printing\n"
    "  --batch N       the most events in one (1000)\n"
    "  --peek          with --as: acknowledge nothing, so the output may be a pipe or a terminal\n"
    "  --after ID      start after that event\n"
    "  --follow        wait for more, through restarts of the server, until SIGINT or "
    "SIGTERM\n" CLI_TARGET_USAGE
    "Exits 1 if the read was refused, as for a GAP, and 2 if it could not read or hand over.\n",
    events,
};
