#include "net/cli/cli.h"
#include "net/cli/event_sink.h"
#include "net/client/events_follow.h"
#include "net/client/shards/routing.h"
#include "net/client/shards/shard_events.h"
#include "net/io/address.h"
#include "net/toolkit/decoded.h"
#include "net/toolkit/words.h"

#include <errno.h>
#include <glib.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#define POLL_MS 200 /* how often --follow checks for signals, and retries a lost server */
#define SHARDS_POLL_MS 25
#define BATCH_MAX 1000
#define GAP_OLDEST "the oldest kept is " /* in a GAP's message, before the id */

struct events_run {
    struct cli_target target;
    hotshelf *handle;
    const char *topic, *consumer;
    const char *shard;           /* the only one to read */
    const char *shard_positions; /* an --after that names shards */
    int64_t position, batch;
    bool follow, peek;
    struct event_sink sink;
    bool owes_ack; /* of `position` */
    bool must_check_role, must_create_consumer;
    struct address leader; /* as a follower has named it; or with no port */

    /* The options as they were given, quoted for a shell, to print the command that resumes. */
    GString *target_options, *other_options;
};

/* Appends a space and the word, in quotes if a shell would read it in any other way. */
static void append_quoted(GString *line, const char *word)
{
    bool is_plain = *word && !word[strspn(word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_./:,")];
    g_autofree char *quoted = is_plain ? g_strdup(word) : g_shell_quote(word);
    g_string_append_printf(line, " %s", quoted);
}

/* Keeps an option's words, unless the command that resumes replaces it. */
static void remember_option(struct events_run *run, int flag, char **words, char **end)
{
    if (flag == 'a' || flag == 'c' || flag == 'p')
        return;
    for (; words < end; words++)
        append_quoted(flag >= CLI_FLAG_HOST || flag == 's' ? run->target_options
                                                           : run->other_options,
                      *words);
}

static void take_option(struct events_run *run, int flag)
{
    if (flag == 'c')
        run->consumer = optarg;
    else if (flag == 's')
        run->shard = optarg;
    else if (flag == 'a' && strchr(optarg, '='))
        run->shard_positions = optarg;
    else if (flag == 'a')
        run->position = cli_integer("--after", 0, INT64_MAX);
    else if (flag == 'b')
        run->batch = cli_integer("--batch", 1, BATCH_MAX);
    else if (flag == 'e')
        run->sink.command = optarg;
    else if (flag == 'f')
        run->follow = true;
    else if (flag == 'p')
        run->peek = true;
    else
        cli_target_option(&run->target, flag);
}

static void read_options(int argc, char **argv, struct events_run *run)
{
    static const struct option flags[] = {{"as", required_argument, NULL, 'c'},
                                          {"after", required_argument, NULL, 'a'},
                                          {"batch", required_argument, NULL, 'b'},
                                          {"exec", required_argument, NULL, 'e'},
                                          {"follow", no_argument, NULL, 'f'},
                                          {"peek", no_argument, NULL, 'p'},
                                          {"shard", required_argument, NULL, 's'},
                                          CLI_TARGET_FLAGS,
                                          {0}};
    while (optind < argc) {
        char **words = argv + optind;
        int flag = cli_next_option(&cli_events, argc, argv, flags);
        if (flag >= 0) {
            take_option(run, flag);
            remember_option(run, flag, words, argv + optind);
        } else if (!run->topic && optind < argc) {
            run->topic = argv[optind++];
        } else {
            cli_expect_end(argc, argv);
        }
    }
    const char *command = run->sink.command;
    if (!run->topic)
        exit(cli_error(CLI_UNUSABLE, "name a topic: todo, coupon or board"));
    if (command && !command[strspn(command, " \t\n")]) /* the shell would exit 0 */
        exit(cli_error(CLI_UNUSABLE, "--exec needs a command"));
    if (run->shard_positions)
        run->position = 0; /* for the shards that it leaves out */
    if (run->peek && (!run->consumer || run->position != HOTSHELF_RESUME))
        exit(cli_error(CLI_UNUSABLE, "--peek goes with --as, and without --after"));
    run->sink.must_confirm = run->consumer && !run->peek;
}

/* Only a consumer that acknowledges is moved past the gap. Any other reader gets --after. */
static char *resume_command(const struct events_run *run, const char *shard, int64_t last_gone)
{
    GString *line = g_string_new("");
    if (run->sink.must_confirm) {
        append_quoted(line, program_invocation_name);
        g_string_append_printf(line, " call%s", run->target_options->str);
        if (shard)
            append_quoted(g_string_append(line, " --shard"), shard);
        g_string_append(line, " EVENTS.ACK");
        append_quoted(line, run->topic);
        append_quoted(line, run->consumer);
        g_string_append_printf(line, " %" PRId64 " &&", last_gone);
    }
    append_quoted(line, program_invocation_name);
    g_string_append(line, " events");
    append_quoted(line, run->topic);
    if (run->sink.must_confirm)
        append_quoted(g_string_append(line, " --as"), run->consumer);
    else
        g_string_append_printf(line, " --after %" PRId64, last_gone);
    g_string_append_printf(line, "%s%s", run->other_options->str, run->target_options->str);
    g_autofree char *output = event_sink_output_path();
    if (output)
        append_quoted(g_string_append(line, " >>"), output);
    return g_string_free(line, FALSE);
}

/* `shard` is the one that has the gap, if all shards are being read. */
static int refuse_gap(const struct events_run *run, const char *shard)
{
    const char *message = hotshelf_message(run->handle);
    const char *oldest = strstr(message, GAP_OLDEST);
    cli_error(CLI_FAILED, "%s%s%s", message, shard ? ", on shard " : "", shard ? shard : "");
    if (!oldest || (shard && !run->sink.must_confirm))
        return CLI_FAILED;
    g_autofree char *command =
        resume_command(run, shard, g_ascii_strtoll(oldest + strlen(GAP_OLDEST), NULL, 10) - 1);
    return cli_error(CLI_FAILED,
                     "to go on without the lost events, run this (a busy topic keeps dropping its "
                     "oldest, so it may need a later id):\n %s",
                     command);
}

static int refuse_follower(const struct events_run *run)
{
    return cli_error(
        CLI_FAILED,
        "READONLY this is a follower, which cannot acknowledge events. Give --nodes %s "
        "to read from the leader, or --peek to acknowledge nothing",
        run->leader.port ? address_text(&run->leader).text : "HOST:PORT,...");
}

static int give_up(const struct events_run *run, int result)
{
    if (result == HOTSHELF_GAP)
        return refuse_gap(run, NULL);
    if (result == HOTSHELF_READONLY && run->must_check_role)
        return refuse_follower(run);
    return cli_error(result > 0 ? CLI_FAILED : CLI_UNUSABLE, "%s", hotshelf_message(run->handle));
}

/* An ACK covers all earlier events, and so would cover those that --after has skipped. */
static int refuse_to_skip(const struct events_run *run)
{
    const hotshelf_value *info;
    int result = words_call(run->handle, WORDS_OF("EVENTS.INFO", run->topic), &info);
    if (result)
        return give_up(run, result);
    const hotshelf_value *stored = hotshelf_field(hotshelf_field(info, "consumers"), run->consumer);
    if (!stored || stored->integer >= run->position)
        return CLI_OK;
    return cli_error(CLI_FAILED,
                     "the consumer is at %" PRId64 ", so --after %" PRId64 " would acknowledge "
                     "events that it has not handled; to skip them, send EVENTS.ACK",
                     stored->integer, run->position);
}

static int read_batch(const struct events_run *run, const hotshelf_value **reply)
{
    hotshelf_value args[7] = {typed_word(run->topic), typed_word("COUNT"),
                              hotshelf_arg_integer(run->batch), typed_word("BLOCK"),
                              hotshelf_arg_integer(run->follow ? POLL_MS : 0)};
    size_t count = 5;
    if (run->position != HOTSHELF_RESUME) {
        args[count++] = typed_word("AFTER");
        args[count++] = hotshelf_arg_integer(run->position);
    } else if (run->consumer) {
        args[count++] = typed_word("AS");
        args[count++] = typed_word(run->consumer);
    }
    return hotshelf_call(run->handle, "EVENTS.READ", args, count, reply);
}

static int acknowledge(struct events_run *run)
{
    const hotshelf_value args[] = {typed_word(run->topic), typed_word(run->consumer),
                                   hotshelf_arg_integer(run->position)};
    int result = hotshelf_call(run->handle, "EVENTS.ACK", args, COUNT_OF(args), NULL);
    run->owes_ack = result != 0;
    return result;
}

/* A follower serves reads but refuses EVENTS.ACK. With --nodes, the library finds the leader. */
static bool needs_leader(const struct events_run *run)
{
    return run->sink.must_confirm && !run->target.nodes && !run->shard;
}

/* Returns HOTSHELF_READONLY on a follower, whose ROLE begins "slave", host, port. */
static int check_role(struct events_run *run)
{
    const hotshelf_value *role;
    int result = words_call(run->handle, WORDS_OF("ROLE"), &role);
    if (result)
        return result;
    const hotshelf_value *items = role->list.items;
    run->must_check_role = !is_word(decoded_bytes(&items[0]), "master");
    if (!run->must_check_role)
        return 0;
    address_set(&run->leader, decoded_bytes(&items[1]), (uint16_t)items[2].integer);
    return HOTSHELF_READONLY;
}

static int create_consumer(struct events_run *run)
{
    int result =
        events_follow_create_consumer(run->handle, run->topic, hotshelf_str(run->consumer));
    run->must_create_consumer = result != 0;
    return result;
}

/* Whether waiting may cure it. */
static bool is_transient(int result)
{
    return result < 0 || result == HOTSHELF_TRYAGAIN || result == HOTSHELF_LOADING ||
           result == HOTSHELF_MASTERDOWN || result == HOTSHELF_CLUSTERDOWN;
}

static int deliver_events(struct events_run *run)
{
    const volatile sig_atomic_t *stopping = cli_catch_stop();
    for (bool lost = false; !*stopping || run->owes_ack;) {
        const hotshelf_value *reply = NULL;
        int result = run->owes_ack               ? acknowledge(run)
                     : run->must_check_role      ? check_role(run)
                     : run->must_create_consumer ? create_consumer(run)
                                                 : read_batch(run, &reply);
        bool may_retry = run->follow && is_transient(result);
        if (result && (!may_retry || (*stopping && run->owes_ack)))
            return give_up(run, result);
        if (result && !lost)
            cli_error(CLI_OK, "%s; trying again", hotshelf_message(run->handle));
        bool is_back = lost && result == 0;
        lost = result != 0;
        if (lost) {
            usleep(POLL_MS * 1000);
        } else if (is_back && needs_leader(run)) {
            run->must_check_role = true; /* it may have come back as a follower */
        } else if (reply && reply->list.count > 0) {
            int status = event_sink_deliver(&run->sink, reply->list);
            if (status)
                return status;
            run->position = decoded_integer(&reply->list.items[reply->list.count - 1], "id");
            run->owes_ack = run->sink.must_confirm;
        } else if (reply && !run->follow) {
            break;
        }
    }
    return CLI_OK;
}

static int follow_one_node(struct events_run *run)
{
    if (run->shard_positions)
        return cli_error(CLI_UNUSABLE, "--after names shards only where all shards are read");
    run->must_check_role = needs_leader(run);
    run->must_create_consumer = run->sink.must_confirm && run->position == HOTSHELF_RESUME;
    int status = run->consumer && run->position != HOTSHELF_RESUME ? refuse_to_skip(run) : CLI_OK;
    return status ? status : deliver_events(run);
}

/* An export knows shards only by their numbers, and writes @ before those. */
static size_t find_shard(const struct slot_map *map, struct bytes name)
{
    int64_t number;
    if (name.size > 1 && name.data[0] == '@' &&
        parse_integer((struct bytes){name.data + 1, name.size - 1}, &number))
        return slot_map_find_number(map, number);
    return slot_map_find_name(map, name);
}

static int place_shards(const struct events_run *run, struct shard_events *events)
{
    if (run->position != HOTSHELF_RESUME && run->consumer)
        return cli_error(CLI_UNUSABLE, "on a sharded cluster, --as with --after needs --shard");
    if (run->position > 0)
        return cli_error(CLI_UNUSABLE, "each shard has its own ids, so give --after "
                                       "SHARD=ID,SHARD=ID,... or else --shard");
    g_auto(GStrv) pairs = g_strsplit(run->shard_positions ? run->shard_positions : "", ",", 0);
    for (char **pair = pairs; *pair; pair++) {
        const char *sign = strrchr(*pair, '=');
        struct bytes name = {*pair, sign ? (size_t)(sign - *pair) : 0};
        size_t place = find_shard(&events->router->map, name);
        int64_t id;
        if (!sign || place == NO_SHARD || !parse_integer(bytes_of(sign + 1), &id) || id < 0)
            return cli_error(CLI_UNUSABLE, "in --after, %s is not a shard's name, = and an id",
                             QUOTE(bytes_of(*pair)));
        events->shards[place].after = id;
    }
    return CLI_OK;
}

static int give_up_on_shards(const struct events_run *run, const struct shard_events *events,
                             int result)
{
    return result == HOTSHELF_GAP
               ? refuse_gap(run, events->router->map.shards[events->current].name)
               : give_up(run, result);
}

static int deliver_from_shards(struct events_run *run, struct shard_events *events)
{
    const volatile sig_atomic_t *stopping = cli_catch_stop();
    for (struct retries retries = {0}; !*stopping;) {
        hotshelf_items batch;
        int result = shard_events_read(events, run->batch, &batch);
        if (result && !router_may_pass(result))
            return give_up_on_shards(run, events, result);
        if (result && !retries.end_ms)
            cli_error(CLI_OK, "%s; trying again", hotshelf_message(run->handle));
        if (result && !router_try_again(events->router, &retries) && !run->follow)
            return give_up(run, result);
        if (result) {
            usleep(POLL_MS * 1000);
            continue;
        }
        retries = (struct retries){0};
        if (batch.count > 0) {
            int status = event_sink_deliver(&run->sink, batch);
            if (status)
                return status;
            shard_events_advance(events, decoded_integer(&batch.items[batch.count - 1], "id"));
        } else if (run->follow) {
            usleep(SHARDS_POLL_MS * 1000);
        } else {
            break;
        }
    }
    int result = shard_events_finish(events);
    return result ? give_up(run, result) : CLI_OK;
}

static int follow_all_shards(struct events_run *run)
{
    struct shard_events events;
    hotshelf_bytes consumer = run->consumer ? hotshelf_str(run->consumer) : (hotshelf_bytes){0};
    int result = shard_events_open(&events, routing_router(run->handle), run->topic, consumer,
                                   run->sink.must_confirm, run->position);
    int status = result ? give_up(run, result) : place_shards(run, &events);
    if (status == CLI_OK)
        status = deliver_from_shards(run, &events);
    shard_events_close(&events);
    return status;
}

static int events(int argc, char **argv)
{
    g_autoptr(GString) target_options = g_string_new("");
    g_autoptr(GString) other_options = g_string_new("");
    struct events_run run = {.position = HOTSHELF_RESUME,
                             .batch = BATCH_MAX,
                             .target_options = target_options,
                             .other_options = other_options};
    read_options(argc, argv, &run);
    int status = event_sink_prepare(&run.sink);
    if (status)
        return status;
    run.handle = cli_target_route_all(&run.target, run.shard);
    status = routing_router(run.handle) ? follow_all_shards(&run) : follow_one_node(&run);
    hotshelf_close(run.handle);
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
    "  --after ID      start after that event; on a sharded cluster, SHARD=ID,SHARD=ID,...\n"
    "  --shard NAME    read only that shard, and not all of them in each user's order\n"
    "  --follow        wait for more, through restarts of the server, until SIGINT or "
    "SIGTERM\n" CLI_TARGET_USAGE
    "Exits 1 if the read was refused, as for a GAP, and 2 if it could not read or hand over.\n"
    "After a GAP it prints the command that resumes. On a follower, --as needs --peek.\n",
    events,
};
