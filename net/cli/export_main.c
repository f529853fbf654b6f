#include "engine/values/topic.h"
#include "net/cli/cli.h"
#include "net/connectors/coupons/coupon_files.h"
#include "net/toolkit/json.h"
#include "net/toolkit/words.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define PRIVATE_MODE 0600

struct export_options {
    struct cli_dirs dirs;
    const char *output;
    bool allows_part; /* of a sharded cluster */
    char *target;     /* the output, or the file that it is a link to */
    char *draft;      /* a temporary file that is renamed to it; null if it is no regular file */
    hotshelf_status (*run)(struct export *export);
    uint32_t max_staleness_ms;
};

static void read_words(const char *what, struct export_options *options,
                       const struct export *export)
{
    options->run = !what                          ? NULL
                   : strcmp(what, "todos") == 0   ? export_todos
                   : strcmp(what, "board") == 0   ? export_board
                   : strcmp(what, "coupons") == 0 ? export_coupons
                   : strcmp(what, "scopes") == 0  ? export_scopes
                   : strcmp(what, "grants") == 0  ? export_grants
                                                  : NULL;
    const char *fault = !options->run
                            ? "say what to export: todos, board, coupons, scopes or grants"
                        : options->run == export_board && !export->subject ? "name the board"
                        : options->run != export_board && export->period ? "--period is for a board"
                                                                         : NULL;
    if (fault)
        exit(cli_error(CLI_UNUSABLE, "%s", fault));
}

static void read_options(int argc, char **argv, struct export_options *options,
                         struct export *export)
{
    static const struct option flags[] = {{"dir", required_argument, NULL, 'd'},
                                          {"attach", required_argument, NULL, 'd'},
                                          {"output", required_argument, NULL, 'o'},
                                          {"format", required_argument, NULL, 'f'},
                                          {"period", required_argument, NULL, 'p'},
                                          {"max-staleness", required_argument, NULL, 's'},
                                          {"bom", no_argument, NULL, 'b'},
                                          {"partial", no_argument, NULL, 'P'},
                                          {0}};
    const char *what = NULL;
    enum row_file_format format = ROW_FILE_BY_NAME;
    while (optind < argc) {
        int flag = cli_next_option(&cli_export, argc, argv, flags);
        if (flag == 'f')
            format = (enum row_file_format)cli_choice("--format", row_file_format_words);
        else if (flag == 's')
            options->max_staleness_ms = cli_staleness();
        else if (flag == 'b')
            export->out.marks_byte_order = true;
        else if (flag == 'P')
            options->allows_part = true;
        else if (flag == 'd')
            cli_dirs_add(&options->dirs, optarg);
        else if (flag >= 0)
            *(flag == 'o' ? &options->output : &export->period) = optarg;
        else if (optind < argc && !export->subject)
            *(what ? &export->subject : &what) = argv[optind++];
        else
            cli_expect_end(argc, argv);
    }
    if (options->dirs.count == 0)
        cli_dirs_add(&options->dirs, CLI_DEFAULT_DIR);
    export->out.format = row_file_format_of(format, options->output);
    read_words(what, options, export);
    if (export->out.marks_byte_order && export->out.format != ROW_FILE_CSV)
        exit(cli_error(CLI_UNUSABLE, "--bom is for CSV"));
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat first;
    struct stat second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

/*
 * Follows symbolic links, so that the link survives and its target is replaced. Paths such as
 * /dev/stdout name an open descriptor, and are left alone.
 */
static char *find_target(const char *output)
{
    char resolved[PATH_MAX];
    bool is_open = g_regex_match_simple("^/(dev/(std|fd/)|proc/)", output, G_REGEX_RAW, 0);
    return g_strdup(!is_open && realpath(output, resolved) ? resolved : output);
}

/* The rows are users' data, so a new file is as private as the server's own. */
static FILE *open_output(struct export_options *options)
{
    if (!options->output)
        return stdout;
    options->target = find_target(options->output);
    g_autofree char *parent = g_path_get_dirname(options->target);
    struct stat status;
    bool exists = lstat(options->target, &status) == 0;
    bool is_among_data = false;
    for (size_t i = 0; i < options->dirs.count; i++)
        is_among_data |= is_same_file(parent, options->dirs.each[i]);
    if (is_among_data && !g_regex_match_simple("\\.(csv|jsonl?|ndjson)$", options->target,
                                               G_REGEX_CASELESS | G_REGEX_RAW, 0))
        exit(cli_error(CLI_UNUSABLE, "in the data directory, --output must end in .csv or .jsonl, "
                                     "or it could replace one of the server's files"));
    int fd;
    if (exists && !S_ISREG(status.st_mode)) {
        fd = open(options->target, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, PRIVATE_MODE);
    } else {
        options->draft = g_strconcat(options->target, ".partial-XXXXXX", NULL);
        fd = g_mkstemp_full(options->draft, O_WRONLY | O_CLOEXEC, PRIVATE_MODE);
        /* The old file's mode would mean something else under another group. */
        if (fd >= 0 && exists && fchown(fd, (uid_t)-1, status.st_gid) == 0)
            fchmod(fd, status.st_mode & 0777);
    }
    return fd < 0 ? NULL : fdopen(fd, "w");
}

/* A directory that may be written but not read cannot be synced. */
static bool sync_parent(const char *path)
{
    g_autofree char *parent = g_path_get_dirname(path);
    int fd = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return errno == EACCES;
    bool is_synced = fsync(fd) == 0 || errno == EINVAL;
    close(fd);
    return is_synced;
}

static bool close_output(const struct export_options *options, FILE *file)
{
    return fflush(file) == 0 && !ferror(file) &&
           (!options->draft ||
            (fsync(fileno(file)) == 0 && rename(options->draft, options->target) == 0 &&
             sync_parent(options->target)));
}

/* As `hotshelf events --after` takes it. */
static json_object *position_in(const struct export_sources *sources, enum topic topic)
{
    if (!sources->places[0].is_shard)
        return json_object_new_int64((int64_t)offline_last_event(sources->data[0], topic));
    g_autoptr(GString) list = g_string_new("");
    for (size_t i = 0; i < sources->count; i++)
        g_string_append_printf(list, "%s@%" PRId64 "=%" PRIu64, i > 0 ? "," : "",
                               sources->places[i].number,
                               offline_last_event(sources->data[i], topic));
    return json_object_new_string(list->str);
}

static void print_summary(struct export *export, FILE *to)
{
    const struct export_sources *sources = export->sources;
    json_object *resume = json_object_new_object();
    for (size_t i = 0; i < TOPIC_CHANGE; i++)
        json_object_object_add(resume, topic_words[i], position_in(sources, (enum topic)i));
    int64_t time_ms = INT64_MAX;
    for (size_t i = 0; i < sources->count; i++)
        time_ms = MIN(time_ms, offline_time_ms(sources->data[i]));
    json_object *summary = json_object_new_object();
    json_object_object_add(summary, "rows", json_object_new_uint64(export->out.count));
    json_object_object_add(summary, "time", json_object_new_int64(time_ms));
    if (export->period)
        json_object_object_add(summary, "period", json_object_new_string(export->period));
    json_object_object_add(summary, "resume_after", resume);
    if (sources->in_doubt)
        json_object_object_add(summary, "in_doubt", json_object_new_boolean(true));
    if (export->is_partial)
        json_object_object_add(summary, "partial", json_object_new_boolean(true));
    fprintf(to, "%s\n", json_line(summary));
    json_object_put(summary);
}

static int load(const struct export_options *options, struct export_sources *sources)
{
    struct failure failure;
    for (size_t i = 0; i < options->dirs.count; i++)
        if (export_sources_add(sources, options->dirs.each[i], options->max_staleness_ms, &failure))
            return cli_error(CLI_FAILED, "cannot export from %s: %s", options->dirs.each[i],
                             failure.text);
    if (!shard_places_agree(sources->places, sources->count, &failure))
        return cli_error(CLI_FAILED, "%s", failure.text);
    if (sources->in_doubt)
        cli_error(CLI_OK, "the last writes here may have reached no follower, and the cluster may "
                          "have gone on without them; to resume events, export a running node");
    return CLI_OK;
}

/* Whether the sources have all the rows. Another shard's copy of the catalog may lack a change. */
static bool is_whole(const struct export_options *options, const struct export_sources *sources,
                     struct failure *failure)
{
    bool has_users = options->run == export_todos || options->run == export_grants;
    bool has_definitions = options->run != export_todos && options->run != export_board;
    return (!has_users || shard_places_have_all_slots(sources->places, sources->count, failure)) &&
           (!has_definitions ||
            shard_places_have_catalog(sources->places, sources->count, failure));
}

static int write_out(const struct export_options *options, struct export *export)
{
    const struct export_sources *sources = export->sources;
    struct failure failure;
    export->is_partial = !is_whole(options, sources, &failure);
    if (export->is_partial && !options->allows_part)
        return cli_error(CLI_FAILED, "%s; or give --partial", failure.text);
    size_t source = export_sources_find_catalog(sources);
    if (options->run == export_board) {
        struct bytes board = bytes_of(export->subject);
        if ((source = export_sources_find_key(sources, board)) == sources->count)
            return cli_error(CLI_FAILED, "board %s is in slot %u, which another shard has",
                             QUOTE(board), hash_slot_of(board));
    }
    export->reader.view = offline_view(sources->data[source]);
    hotshelf_status refused = options->run(export);
    progress_clear(&export->progress);
    int status = refused ? cli_error(CLI_FAILED, "%s", export->refusal.text)
                 : close_output(options, export->out.file)
                     ? CLI_OK
                     : cli_error(CLI_UNUSABLE, "cannot write the rows: %s", strerror(errno));
    if (status == CLI_OK)
        print_summary(export, options->output ? stdout : stderr);
    local_reader_free(&export->reader);
    return status;
}

static int run_export(int argc, char **argv)
{
    struct export_options options = {0};
    struct export_sources sources = {0};
    struct export export = {&sources};
    read_options(argc, argv, &options, &export);
    cli_raise_descriptor_limit();
    signal(SIGXFSZ, SIG_IGN);
    export.out.file = open_output(&options);
    int status = export.out.file ? load(&options, &sources)
                                 : cli_error(CLI_UNUSABLE, "cannot write %s: %s", options.output,
                                             strerror(errno));
    if (status == CLI_OK)
        status = write_out(&options, &export);
    export_sources_free(&sources);
    if (status && options.draft && export.out.file)
        unlink(options.draft);
    if (options.output && export.out.file)
        fclose(export.out.file);
    g_free(options.draft);
    g_free(options.target);
    return status;
}

const struct subcommand cli_export = {
    "export",
    "Writes todos, a board, coupons, scopes or grants as CSV or JSON Lines, as of one instant.",
    "hotshelf export todos [KIND] [OPTION]...\n"
    "       hotshelf export board BOARD [--period LABEL] [OPTION]...\n"
    "       hotshelf export coupons|scopes|grants [COUPON] [OPTION]...\n"
    "  --dir DIR           a data directory or backup, served or not (" CLI_DEFAULT_DIR ");\n"
    "                      --attach DIR is the same. Of a sharded cluster, give one for each "
    "shard\n"
    "  --partial           export what those shards have, even if others are missing\n"
    "  --output FILE       it appears only when whole (standard output); a new one is private\n"
    "  --format csv|jsonl  (by the file's name, else csv)\n"
    "  --max-staleness DURATION|none\n"
    "                      refuse a running node that might lack a write that old (5s)\n"
    "  --bom               begin CSV with the mark by which Excel knows UTF-8\n"
    "It loads the whole directory into memory of its own. A last line of JSON gives the event ids\n"
    "to resume after: on standard output with --output, else on standard error.\n",
    run_export,
};
