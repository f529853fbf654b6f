#include "engine/values/tzdata.h"
#include "net/cli/cli.h"
#include "net/connectors/coupons/coupon_files.h"
#include "net/connectors/redis/redis_copy.h"
#include "net/tls/tls_context.h"

#include <stdlib.h>

struct import_options {
    struct import import;
    struct redis_source redis;
    struct tls_paths redis_files;
    bool redis_has_tls;
    struct cli_target target;
    struct zones zones;
    const char *words[3];
    size_t word_count;
    const char *pattern;
    const char *database, *query, *password_file; /* the first is a URL, or a number in Redis */
    /* The last flag given of each sort, for the message if it does not fit the import. */
    const char *file_flag, *redis_flag, *board_flag, *todos_flag, *number_flag, *time_flag;
};

static void take_parser_option(struct import_options *options, int flag)
{
    struct cell_parser *parser = &options->import.parser;
    if (flag == 'd') {
        parser->mark = MARK_POINT + (uint32_t)cli_choice("--decimal", WORDS_OF("point", "comma"));
    } else if (flag == 'D') {
        parser->order = ORDER_DAY_FIRST + (uint32_t)cli_choice("--dates", WORDS_OF("dmy", "mdy"));
        parser->order_is_given = true;
    } else if (!(parser->zone = zones_find(&options->zones, bytes_of(optarg)))) {
        exit(cli_error(CLI_UNUSABLE, "--zone must be an IANA name, such as Asia/Shanghai, not %s",
                       QUOTE(bytes_of(optarg))));
    }
}

static void add_matching(GPtrArray *list, const char *flag, const char *pattern, const char *form)
{
    if (!g_utf8_validate(optarg, -1, NULL) || !g_pattern_match_simple(pattern, optarg))
        exit(cli_error(CLI_UNUSABLE, "%s must be %s, not %s", flag, form, QUOTE(bytes_of(optarg))));
    g_ptr_array_add(list, optarg);
}

static void take_file_option(struct import_options *options, int flag)
{
    struct import *import = &options->import;
    if (flag == 'r')
        add_matching(import->file.renames, "--rename", "*=*", "HEADING=COLUMN");
    else if (flag == 'x')
        add_matching(import->file.ignored, "--ignore", "*", "a heading in UTF-8");
    else if (flag == 'M')
        add_matching(import->overrides.maps, "--map", "*:*=*", "COLUMN:VALUE=NEW");
    else if (flag == 'S')
        add_matching(import->overrides.constants, "--set", "*=*", "COLUMN=VALUE");
    else if (flag == 'R' || flag == 'P')
        *(flag == 'R' ? &import->rounds : &import->allows_past) = true;
    else if (flag == 'w' || flag == 'A')
        *(flag == 'w' ? &import->replaces : &import->amends) = true;
    else if (flag == 'f')
        import->file.format = (enum row_file_format)cli_choice("--format", row_file_format_words);
    else if (flag == 'e')
        import->file.encoding = optarg;
    else if (flag == 'p' || flag == 'i')
        *(flag == 'p' ? &import->period : &import->request_id) = optarg;
    else
        take_parser_option(options, flag);
}

static void take_option(struct import_options *options, int flag, const char *word)
{
    if (flag == 'c') {
        options->import.checks_only = true;
    } else if (flag == 'b') {
        options->database = optarg;
    } else if (flag == 'q' || flag == 'W') {
        *(flag == 'q' ? &options->query : &options->password_file) = optarg;
        options->file_flag = word;
    } else if (flag == 'm' || flag == 'u') {
        *(flag == 'm' ? &options->pattern : &options->redis.user) = optarg;
        options->redis_flag = word;
    } else if (flag >= '0' && flag <= '0' + TLS_FILES) {
        if (flag < '0' + TLS_FILES)
            options->redis_files.each[flag - '0'] = optarg;
        options->redis_has_tls = true;
        options->redis_flag = word;
    } else if (!cli_target_option(&options->target, flag)) {
        take_file_option(options, flag);
        options->file_flag = word;
        if (strchr("pRwA", flag))
            options->board_flag = word;
        else if (flag == 'P')
            options->todos_flag = word;
        else if (strchr("dzD", flag))
            *(flag == 'd' ? &options->number_flag : &options->time_flag) = word;
    }
}

static void read_options(int argc, char **argv, struct import_options *options)
{
    static const struct option flags[] = {{"check", no_argument, NULL, 'c'},
                                          {"period", required_argument, NULL, 'p'},
                                          {"replace", no_argument, NULL, 'w'},
                                          {"amend", no_argument, NULL, 'A'},
                                          {"id", required_argument, NULL, 'i'},
                                          {"format", required_argument, NULL, 'f'},
                                          {"encoding", required_argument, NULL, 'e'},
                                          {"rename", required_argument, NULL, 'r'},
                                          {"ignore", required_argument, NULL, 'x'},
                                          {"map", required_argument, NULL, 'M'},
                                          {"set", required_argument, NULL, 'S'},
                                          {"round", no_argument, NULL, 'R'},
                                          {"allow-past", no_argument, NULL, 'P'},
                                          {"decimal", required_argument, NULL, 'd'},
                                          {"dates", required_argument, NULL, 'D'},
                                          {"zone", required_argument, NULL, 'z'},
                                          {"match", required_argument, NULL, 'm'},
                                          {"db", required_argument, NULL, 'b'},
                                          {"user", required_argument, NULL, 'u'},
                                          {"redis-cert", required_argument, NULL, '0' + TLS_CERT},
                                          {"redis-key", required_argument, NULL, '0' + TLS_KEY},
                                          {"redis-cacert", required_argument, NULL, '0' + TLS_CA},
                                          {"redis-tls", no_argument, NULL, '0' + TLS_FILES},
                                          {"query", required_argument, NULL, 'q'},
                                          {"password-file", required_argument, NULL, 'W'},
                                          CLI_TARGET_FLAGS,
                                          {0}};
    while (optind < argc) {
        const char *word = argv[optind];
        int flag = cli_next_option(&cli_import, argc, argv, flags);
        if (flag >= 0)
            take_option(options, flag, word);
        else if (optind < argc && options->word_count < COUNT_OF(options->words))
            options->words[options->word_count++] = argv[optind++];
        else
            cli_expect_end(argc, argv);
    }
}

static int copy_from_redis(struct import_options *options)
{
    struct redis_source *source = &options->redis;
    source->password = getenv("REDISCLI_AUTH");
    if (options->word_count != 2 || !address_parse(&source->address, bytes_of(options->words[1])))
        return cli_error(CLI_UNUSABLE, "after redis, give its HOST:PORT");
    if (options->file_flag)
        return cli_error(CLI_UNUSABLE, "%s is for a file", options->file_flag);
    if ((optarg = (char *)options->database))
        source->database = cli_integer("--db", 0, INT32_MAX);
    if (source->user && !source->password)
        return cli_error(CLI_UNUSABLE, "--user needs its password in REDISCLI_AUTH");
    struct failure failure;
    if (options->redis_has_tls &&
        tls_context_load_for_client(&source->tls_context, &options->redis_files, &failure))
        return cli_error(CLI_UNUSABLE, "%s", failure.text);
    hotshelf *handle = cli_target_route_all(&options->target, NULL);
    int status = redis_copy(source, options->pattern, handle, options->import.checks_only);
    hotshelf_close(handle);
    SSL_CTX_free(source->tls_context);
    return status;
}

/* The URL goes by the environment, so that one more process does not show it. */
static void take_query(const struct import_options *options, struct row_file *file)
{
    g_autofree char *program = cli_connector_path("sql");
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, program, "query", NULL);
    if (options->password_file)
        g_strv_builder_add_many(words, "--password-file", options->password_file, NULL);
    g_strv_builder_add_many(words, "--", options->query, NULL);
    file->query = g_strv_builder_end(words);
    file->query_environment = g_get_environ();
    if (options->database)
        file->query_environment =
            g_environ_setenv(file->query_environment, "HOTSHELF_DB", options->database, TRUE);
    file->format = ROW_FILE_JSONL;
}

static int load_file(struct import_options *options, const struct importer *importer)
{
    struct import *import = &options->import;
    if (!options->query && (options->database || options->password_file))
        return cli_error(CLI_UNUSABLE, "--db and --password-file go with --query");
    if (options->query && (import->file.encoding || import->file.format != ROW_FILE_BY_NAME))
        return cli_error(CLI_UNUSABLE, "--encoding and --format are for a file");
    if (options->word_count != 1U + !options->query + (importer->subject != NULL))
        return cli_error(CLI_UNUSABLE, "after %s, give %s%s%sthe file, or else --query",
                         importer->name, importer->subject ? "the " : "",
                         importer->subject ? importer->subject : "",
                         importer->subject ? " and " : "");
    if (options->redis_flag)
        return cli_error(CLI_UNUSABLE, "%s is for redis", options->redis_flag);
    if (options->board_flag && importer != &import_board)
        return cli_error(CLI_UNUSABLE, "%s is for a board", options->board_flag);
    if (options->todos_flag && importer != &import_todos)
        return cli_error(CLI_UNUSABLE, "%s is for todos", options->todos_flag);
    if (options->number_flag && (importer == &import_scopes || importer == &import_push))
        return cli_error(CLI_UNUSABLE, "%s is for a board, todos, coupons or grants",
                         options->number_flag);
    if (options->time_flag && importer != &import_todos && importer != &import_coupons &&
        importer != &import_grants)
        return cli_error(CLI_UNUSABLE, "%s is for todos, coupons or grants", options->time_flag);
    if ((importer == &import_push) != (import->request_id != NULL))
        return cli_error(CLI_UNUSABLE,
                         "a push, and nothing else, needs --id: a name for the "
                         "campaign, by which a second run gives nobody a second coupon");
    import->importer = importer;
    import->tenant = options->target.tenant;
    import->subject = importer->subject ? options->words[1] : NULL;
    if (options->query)
        take_query(options, &import->file);
    else
        import->file.path = options->words[options->word_count - 1];
    import->pipeline.handle = cli_target_route_all(&options->target, NULL);
    int status = import_run(import);
    hotshelf_close(import->pipeline.handle);
    return status;
}

static int dispatch(struct import_options *options)
{
    static const struct importer *const importers[] = {&import_board,   &import_todos,
                                                       &import_coupons, &import_scopes,
                                                       &import_grants,  &import_push};
    const char *what = options->word_count > 0 ? options->words[0] : "";
    for (size_t i = 0; i < COUNT_OF(importers); i++)
        if (strcmp(what, importers[i]->name) == 0)
            return load_file(options, importers[i]);
    return strcmp(what, "redis") == 0
               ? copy_from_redis(options)
               : cli_error(
                     CLI_UNUSABLE,
                     "say what to import: board, todos, coupons, scopes, grants, push or redis");
}

static int run_import(int argc, char **argv)
{
    struct import_options options = {.zones.load = tzdata_load,
                                     .import.file = row_file_new(),
                                     .import.overrides = cell_overrides_new(),
                                     .pattern = "*"};
    read_options(argc, argv, &options);
    int status = dispatch(&options);
    row_file_close(&options.import.file);
    cell_overrides_free(&options.import.overrides);
    zones_destroy(&options.zones);
    return status;
}

const struct subcommand cli_import = {
    "import",
    "Loads CSV, JSON Lines, a SQL query, or sorted sets from Redis. It checks all before it "
    "writes.",
    "hotshelf import board BOARD FILE [--period LABEL] [--replace] [--amend] [OPTION]...\n"
    "       hotshelf import todos FILE [OPTION]...\n"
    "       hotshelf import coupons|scopes|grants FILE [OPTION]...\n"
    "       hotshelf import push COUPON FILE --id CAMPAIGN [OPTION]...\n"
    "       hotshelf import redis HOST:PORT [--match PATTERN] [--db N] [--user NAME] [OPTION]...\n"
    "The columns, of which those in brackets may be left out:\n"
    "  board   member [group], and any of its metrics\n"
    "  todos   user kind ref [level state priority start due data version created ended reason\n"
    "          forget escalated base_level]\n"
    "  coupons coupon stock [paused owner], and any option of COUPON.DEFINE\n"
    "  scopes  coupon [store product exclude verbatim]\n"
    "  grants  user coupon [id state claimed expires order ended request held_until claims\n"
    "          claims_that_day claims_used]\n"
    "  push    user\n"
    "Options:\n"
    "  --check         only check\n"
    "  --query SQL     in place of FILE: its rows, from the database that --db URL names, which is "
    "as\n"
    "                  in `hotshelf sql --help`, with --password-file too\n"
    "  --format csv|jsonl\n"
    "                  (by the file's name, else csv); a FILE of - is standard input\n"
    "  --encoding NAME such as GB18030 or UTF-16 (UTF-8)\n"
    "  --rename HEADING=COLUMN, --ignore HEADING\n"
    "                  another heading is passed over, unless it is like a column that is missing\n"
    "  --map COLUMN:VALUE=NEW\n"
    "                  read one value as another, as in state:Completed=done; either may be empty\n"
    "  --set COLUMN=VALUE\n"
    "                  for every row, of a column that the file lacks; these four may be repeated\n"
    "  --replace       make a board's period exactly the file, at one instant\n"
    "  --amend         let it be a closed period, or a past one that had no members\n"
    "  --round         round a board's values to its SCALE, half away from zero\n"
    "  --allow-past    take open todos whose deadlines are past, which may block users at once\n"
    "  --zone ZONE     of times that have no offset; a date alone as a deadline is that day's end\n"
    "  --decimal point|comma, --dates dmy|mdy\n"
    "                  how to read 1,234 and 01/02/2027, if the file does not show "
    "it\n" CLI_TARGET_USAGE
    "Redis's password is taken from REDISCLI_AUTH. Of a Redis Cluster, name any node.\n"
    "--redis-tls, --redis-cacert, --redis-cert and --redis-key are for Redis as --tls and the\n"
    "others are for hotshelf.\n"
    "Any import is safe to run again.\n"
    "Exits 1 for a fault or a refusal, and 2 if a server could not be reached.\n",
    run_import,
};
