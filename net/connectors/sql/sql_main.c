/* The command line of `hotshelf sql`. */
#include "engine/values/ascii.h"
#include "engine/values/status.h"
#include "net/connectors/sql/actions.h"
#include "net/toolkit/options.h"
#include "net/toolkit/target.h"
#include "net/toolkit/text_file.h"

#include <signal.h>

#define PASSWORD_FILE_MAX (4 * KIB)

static const struct subcommand subcommand = {
    "sql",
    "Mirrors and archives the data in SQLite, PostgreSQL or MySQL, and restores from there.",
    "hotshelf sql sync [--once] [--recopy] [--interval DURATION] [OPTION]...\n"
    "       hotshelf sql verify [OPTION]...\n"
    "       hotshelf sql restore [--complete] [OPTION]...\n"
    "       hotshelf sql history user USER | member BOARD MEMBER [--json] [OPTION]...\n"
    "       hotshelf sql query SQL [OPTION]...\n"
    "  --db URL        sqlite:FILE, postgresql://USER@HOST/DATABASE or mysql://USER@HOST/DATABASE\n"
    "                  (the environment's HOTSHELF_DB, or else " DATABASE_DEFAULT_URL ")\n"
    "  --password-file FILE\n"
    "                  has the database's password, unless HOTSHELF_DB_PASSWORD does\n"
    "  --once          sync: stop when the mirror has all that the server had at the start\n"
    "  --recopy        sync: make the mirror like this server, though it cannot go on from where "
    "it is\n"
    "  --interval DURATION\n"
    "                  sync: between copies of open periods and sorted sets "
    "(1m)\n" METRICS_ENDPOINT_USAGE
    "  --complete      restore: the old server took no write after the mirror last caught up, so\n"
    "                  coupons need not come back paused\n"
    "  --json          history: print JSON, not tables\n" CLI_TARGET_USAGE
    "`query` prints JSON Lines, as `hotshelf import --query` reads them.\n"
    "Exits 1 for a difference, or if it needs a person; and 2 if the server or the database cannot "
    "be\n"
    "reached. Once it has started, `sync` without --once waits for both instead.\n",
};

enum action { ACTION_SYNC, ACTION_VERIFY, ACTION_RESTORE, ACTION_HISTORY, ACTION_QUERY };

struct command_line {
    enum action action;
    const char *words[3];
    size_t word_count;
    const char *url, *password_file;
    struct cli_target target;
    struct sync_options sync;
    bool is_complete, as_json;
    const char
        *only_for[ACTION_QUERY + 1]; /* a flag that has been given, and fits only that action */
};

static void require(bool holds, const char *problem)
{
    if (!holds)
        exit(cli_error(CLI_UNUSABLE, "%s", problem));
}

static void take_option(struct command_line *line, int flag, const char *word)
{
    if (flag == 'd' || flag == 'p') {
        *(flag == 'd' ? &line->url : &line->password_file) = optarg;
    } else if (flag == 'c' || flag == 'j') {
        *(flag == 'c' ? &line->is_complete : &line->as_json) = true;
        line->only_for[flag == 'c' ? ACTION_RESTORE : ACTION_HISTORY] = word;
    } else if (!cli_target_option(&line->target, flag)) {
        line->only_for[ACTION_SYNC] = word;
        if (flag == 'i')
            line->sync.interval_ms = cli_duration("--interval");
        else if (flag == 'm')
            metrics_endpoint_take_option(&line->sync.metrics);
        else
            *(flag == 'o' ? &line->sync.is_once : &line->sync.recopies) = true;
    }
}

static void check_command_line(const struct command_line *line, const char *const *actions)
{
    for (size_t action = 0; action <= ACTION_QUERY; action++)
        if (line->only_for[action] && action != line->action)
            exit(cli_error(CLI_UNUSABLE, "%s goes with %s", line->only_for[action],
                           actions[action]));
    if (line->action == ACTION_HISTORY)
        require(line->word_count >= 2 &&
                    strcmp(line->words[0], line->word_count == 2 ? "user" : "member") == 0,
                "after history comes user USER, or member BOARD MEMBER");
    else if (line->action == ACTION_QUERY)
        require(line->word_count == 1, "after query comes the SQL, as one argument");
    else /* it is not quoted, as it may be a URL with a password */
        require(line->word_count == 0,
                "there is an argument too many; a database's URL needs --db");
}

static void read_command_line(int argc, char **argv, struct command_line *line)
{
    static const char *const actions[] = {"sync", "verify", "restore", "history", "query", NULL};
    static const struct option flags[] = {{"db", required_argument, NULL, 'd'},
                                          {"password-file", required_argument, NULL, 'p'},
                                          {"once", no_argument, NULL, 'o'},
                                          {"recopy", no_argument, NULL, 'r'},
                                          {"interval", required_argument, NULL, 'i'},
                                          {"metrics", required_argument, NULL, 'm'},
                                          {"complete", no_argument, NULL, 'c'},
                                          {"json", no_argument, NULL, 'j'},
                                          CLI_TARGET_FLAGS,
                                          {0}};
    bool has_action = false;
    bool has_only_words = false;
    while (optind < argc) {
        const char *word = argv[optind];
        int flag = has_only_words ? -1 : cli_next_option(&subcommand, argc, argv, flags);
        if (flag >= 0) {
            take_option(line, flag, word);
            continue;
        }
        has_only_words |= strcmp(word, "--") == 0;
        if (optind == argc)
            break;
        optarg = argv[optind++];
        require(line->word_count < COUNT_OF(line->words), "there is an argument too many");
        if (has_action)
            line->words[line->word_count++] = optarg;
        else
            line->action = (enum action)cli_choice("the word after sql", actions);
        has_action = true;
    }
    require(has_action, "say sync, verify, restore, history or query; see hotshelf sql --help");
    check_command_line(line, actions);
}

/* The file's one line, without its end. */
static char *read_password(const char *path)
{
    struct buffer text = {0};
    struct failure failure;
    if (text_file_read(path, PASSWORD_FILE_MAX, &text, &failure))
        exit(cli_error(CLI_UNUSABLE, "%s: %s", path, failure.text));
    g_autofree char *whole = g_strndup(text.size ? text.data : "", text.size);
    buffer_free(&text);
    const char *start = g_str_has_prefix(whole, "\xef\xbb\xbf") ? whole + 3 : whole;
    return g_strndup(start, strcspn(start, "\r\n"));
}

static bool open_database(const struct command_line *line, struct database *database)
{
    const char *url = line->url ? line->url : getenv("HOTSHELF_DB");
    g_autofree char *password = line->password_file ? read_password(line->password_file)
                                                    : g_strdup(getenv("HOTSHELF_DB_PASSWORD"));
    return database_init(database, url ? url : DATABASE_DEFAULT_URL, password,
                         line->action == ACTION_SYNC    ? DATABASE_WRITE
                         : line->action == ACTION_QUERY ? DATABASE_QUERY
                                                        : DATABASE_READ);
}

static int run(const struct command_line *line, struct mirror *mirror)
{
    if (!open_database(line, &mirror->database))
        return mirror_report(mirror);
    if (line->action == ACTION_QUERY)
        return sql_query(&mirror->database, line->words[0]);
    if (line->action == ACTION_HISTORY)
        return sql_history(mirror, line->word_count == 3 ? line->words[1] : NULL,
                           line->words[line->word_count - 1], line->as_json);
    mirror->entry = cli_target_route_all(&line->target, NULL);
    mirror->is_by_port = !line->target.dir && !line->target.nodes;
    if (!database_connect(&mirror->database))
        return mirror_report(mirror);
    return line->action == ACTION_SYNC     ? sql_sync(mirror, &line->sync)
           : line->action == ACTION_VERIFY ? sql_verify(mirror)
                                           : sql_restore(mirror, line->is_complete);
}

int main(int argc, char **argv)
{
    struct command_line line = {.sync.interval_ms = SYNC_INTERVAL_MS};
    static struct mirror mirror;
    uselocale(ascii_locale());
    signal(SIGPIPE, SIG_IGN);
    read_command_line(argc, argv, &line);
    mirror_init(&mirror);
    int status = run(&line, &mirror);
    mirror_free(&mirror);
    return status;
}
