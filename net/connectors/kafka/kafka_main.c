/* The command line of `hotshelf kafka`. */
#include "engine/values/ascii.h"
#include "engine/values/topic.h"
#include "engine/values/units.h"
#include "net/connectors/kafka/connector.h"
#include "net/connectors/mapping/resends.h"
#include "net/toolkit/options.h"
#include "shm/segment/layout.h"

#define TOPIC_SIGNS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-"
#define TOPIC_NAME_MAX 249
#define RESEND_WINDOW_MAX 10000000

#define BIT(status) (UINT64_C(1) << (status))
#define ALWAYS_RETRIED (BIT(HOTSHELF_OOM) | BIT(HOTSHELF_TRYAGAIN) | BIT(HOTSHELF_CLUSTERDOWN))
_Static_assert(STATUSES <= 64, "each status has a bit");

static const struct subcommand subcommand = {
    "kafka",
    "Applies a Kafka topic's messages exactly once, or sends events to a topic.",
    "hotshelf kafka in --brokers LIST --topic TOPIC --as NAME --map FILE [OPTION]...\n"
    "       hotshelf kafka in --map FILE --dry-run [--key KEY] < SAMPLES\n"
    "       hotshelf kafka out todo|coupon|board --brokers LIST --topic TOPIC --as NAME "
    "[OPTION]...\n"
    "       hotshelf kafka letters --as NAME [OPTION]...\n"
    "       hotshelf kafka replay --as NAME --map FILE [OPTION]... [ID]...\n"
    "  --brokers LIST  HOST:PORT,HOST:PORT,...\n"
    "  --topic TOPIC   Kafka's; `in` takes several, one for each --topic\n"
    "  --as NAME       in: the source, and Kafka's consumer group; out: the consumer of events\n"
    "  --map FILE      the templates that turn a message into commands\n"
    "  --dry-run       print what each line of the input would become, with --key as its key\n"
    "  --kafka KEY=VALUE, --kafka-file FILE\n"
    "                  librdkafka's settings, as for SASL and TLS; keep secrets in the "
    "file\n" METRICS_ENDPOINT_USAGE
    "  --retry WORD    in: wait at a message that is refused with this word, such as NOT_FOUND\n"
    "  --ignore WORD   in: pass over such a message, and make no dead letter of it\n"
    "  --resend-window N\n"
    "                  in: how far back in a partition a repeated change record is noticed "
    "(200000)\n"
    "  --shard NAME    letters, replay: only that shard's letters; ids need it\n"
    "  --whole         replay: on shards, apply all of a message, even for a letter about a "
    "part\n" CLI_TARGET_USAGE
    "`letters` prints the dead letters, and `replay` applies those ids, or all, by today's map.\n"
    "Exits 1 if it needs a person, as when Kafka has deleted unread messages, and 2 if it cannot "
    "start.\n",
};

enum action { ACTION_IN, ACTION_OUT, ACTION_LETTERS, ACTION_REPLAY };

struct command_line {
    enum action action;
    const char *map, *key, *events, *shard;
    bool is_dry_run, is_whole;
    GArray *ids;
};

static uint64_t take_word(const char *flag)
{
    g_autofree char *word = g_ascii_strup(optarg, -1);
    hotshelf_status status = status_of_error(bytes_of(word));
    if (strcmp(word, hotshelf_status_word(status)) != 0 || BIT(status) & ALWAYS_RETRIED)
        exit(cli_error(CLI_UNUSABLE,
                       "%s takes the first word of a refusal, such as LATE, and not OOM, TRYAGAIN "
                       "or CLUSTERDOWN, "
                       "which are always retried",
                       flag));
    return BIT(status);
}

static void take_topic(struct connector *connector)
{
    size_t size = strlen(optarg);
    if (size == 0 || size > TOPIC_NAME_MAX || strspn(optarg, TOPIC_SIGNS) < size)
        exit(cli_error(CLI_UNUSABLE,
                       "a topic's name has up to %d letters, digits, dots, _ and -, unlike %s",
                       TOPIC_NAME_MAX, QUOTE(bytes_of(optarg))));
    if (!g_ptr_array_find_with_equal_func(connector->topics, optarg, g_str_equal, NULL))
        g_ptr_array_add(connector->topics, optarg);
}

static void take_option(struct connector *connector, struct command_line *line, int flag)
{
    if (flag == 'b')
        connector->brokers = optarg;
    else if (flag == 't')
        take_topic(connector);
    else if (flag == 'a')
        connector->name = optarg;
    else if (flag == 'k')
        settings_add(connector->settings, optarg);
    else if (flag == 'f')
        settings_add_file(connector->settings, optarg);
    else if (flag == 'p')
        metrics_endpoint_take_option(&connector->metrics.endpoint);
    else if (flag == 'r')
        connector->retried |= take_word("--retry");
    else if (flag == 'i')
        connector->ignored |= take_word("--ignore");
    else if (flag == 'w')
        connector->resend_window = cli_integer("--resend-window", 1, RESEND_WINDOW_MAX);
    else if (flag == 'd')
        line->is_dry_run = true;
    else if (flag == 'W')
        line->is_whole = true;
    else if (flag == 's')
        line->shard = optarg;
    else if (!cli_target_option(&connector->target, flag))
        *(flag == 'm' ? &line->map : &line->key) = optarg;
}

static void take_argument(struct command_line *line, size_t position)
{
    static const char *const actions[] = {"in", "out", "letters", "replay", NULL};
    if (position == 0) {
        line->action = (enum action)cli_choice("the word after kafka", actions);
    } else if (line->action == ACTION_OUT && position == 1) {
        line->events = topic_words[cli_choice("the word after out", domain_topic_words)];
    } else if (line->action == ACTION_REPLAY) {
        int64_t id = cli_integer("a dead letter's id", 1, LETTER_ID_GIVEN_MAX);
        g_array_append_val(line->ids, id);
    } else {
        exit(cli_error(CLI_UNUSABLE, "unexpected argument %s", QUOTE(bytes_of(optarg))));
    }
}

static void read_command_line(int argc, char **argv, struct connector *connector,
                              struct command_line *line)
{
    static const struct option flags[] = {{"brokers", required_argument, NULL, 'b'},
                                          {"topic", required_argument, NULL, 't'},
                                          {"as", required_argument, NULL, 'a'},
                                          {"map", required_argument, NULL, 'm'},
                                          {"dry-run", no_argument, NULL, 'd'},
                                          {"key", required_argument, NULL, 'y'},
                                          {"kafka", required_argument, NULL, 'k'},
                                          {"kafka-file", required_argument, NULL, 'f'},
                                          {"metrics", required_argument, NULL, 'p'},
                                          {"retry", required_argument, NULL, 'r'},
                                          {"ignore", required_argument, NULL, 'i'},
                                          {"resend-window", required_argument, NULL, 'w'},
                                          {"shard", required_argument, NULL, 's'},
                                          {"whole", no_argument, NULL, 'W'},
                                          CLI_TARGET_FLAGS,
                                          {0}};
    size_t arguments = 0;
    while (optind < argc) {
        int flag = cli_next_option(&subcommand, argc, argv, flags);
        if (flag >= 0) {
            take_option(connector, line, flag);
        } else if (optind < argc) {
            optarg = argv[optind++];
            take_argument(line, arguments++);
        }
    }
    if (arguments == 0)
        exit(cli_error(CLI_UNUSABLE, "say in, out, letters or replay; see hotshelf kafka --help"));
}

static void require(bool holds, const char *problem)
{
    if (!holds)
        exit(cli_error(CLI_UNUSABLE, "%s", problem));
}

static void check_command_line(const struct connector *connector, const struct command_line *line)
{
    bool is_out = line->action == ACTION_OUT;
    bool uses_map = line->action == ACTION_IN || line->action == ACTION_REPLAY;
    require(!is_out || line->events, "say which events go out: todo, coupon or board");
    require(line->map || !uses_map, "--map is missing");
    require(!line->map || uses_map, "--map goes with in and replay");
    require(!line->is_dry_run || line->action == ACTION_IN, "--dry-run goes with in");
    require(!line->key || line->is_dry_run, "--key goes with --dry-run");
    require(!line->shard || line->action > ACTION_OUT, "--shard goes with letters and replay");
    require(!line->is_whole || line->action == ACTION_REPLAY, "--whole goes with replay");
    require(!(connector->retried & connector->ignored),
            "a word cannot be both retried and ignored");
    if (line->is_dry_run)
        return;
    require(connector->name && *connector->name && strlen(connector->name) <= SHM_NAME_MAX,
            "--as needs a name of 1 to 512 bytes");
    if (line->action > ACTION_OUT)
        return;
    require(connector->brokers && *connector->brokers, "--brokers is missing");
    require(connector->topics->len > 0, "--topic is missing");
    require(!is_out || connector->topics->len == 1, "out takes one --topic");
}

static int run(struct connector *connector, const struct command_line *line)
{
    struct failure failure;
    if (line->map && !(connector->map = map_load(line->map, &failure)))
        return cli_error(CLI_UNUSABLE, "%s", failure.text);
    switch (line->action) {
    case ACTION_IN:
        return line->is_dry_run ? kafka_dry_run(connector, line->key) : kafka_in(connector);
    case ACTION_OUT:
        return kafka_out(connector, line->events);
    case ACTION_LETTERS:
        return kafka_letters(connector, line->shard);
    default:
        return kafka_replay(connector, line->shard, line->ids, line->is_whole);
    }
}

int main(int argc, char **argv)
{
    struct connector connector = {.topics = g_ptr_array_new(),
                                  .settings = g_ptr_array_new_with_free_func(g_free),
                                  .resend_window = RESEND_WINDOW_DEFAULT,
                                  .retried = ALWAYS_RETRIED};
    struct command_line line = {.ids = g_array_new(FALSE, FALSE, sizeof(int64_t))};
    uselocale(ascii_locale()); /* json-c copies any other locale for each message */
    read_command_line(argc, argv, &connector, &line);
    check_command_line(&connector, &line);
    int status = run(&connector, &line);
    connector_close(&connector);
    g_clear_pointer(&connector.map, map_free);
    g_ptr_array_unref(connector.topics);
    g_ptr_array_unref(connector.settings);
    g_array_unref(line.ids);
    return status;
}
