#include "engine/wal/directory.h"
#include "net/cli/backup.h"
#include "net/cli/cli.h"
#include "net/connectors/files/export_sources.h"

#include <errno.h>
#include <ftw.h>
#include <glib.h>
#include <inttypes.h>
#include <sys/stat.h>

#define ATTACH_WAIT_MS 1000
#define WALK_DESCRIPTORS 4

static int copy(const char *dir, const char *to, uint64_t *last_batch)
{
    struct directory directory;
    struct failure failure;
    if (directory_open(&directory, dir, DIRECTORY_SHARED, &failure))
        return cli_error(CLI_FAILED, "%s", failure.text);
    int error = backup_write(&directory.files, dir, to, COPY_ALL, last_batch);
    directory_close(&directory);
    return error ? CLI_FAILED : CLI_OK;
}

/* The files would have to be loaded to tell, but a running server's memory shows it at once. */
static bool is_running_shard(const char *dir)
{
    struct attachment attachment;
    bool is_shard = attachment_open(&attachment, dir, ATTACH_WAIT_MS, &(struct failure){0}) == 0 &&
                    shard_place_is_attached(&attachment);
    attachment_close(&attachment);
    return is_shard;
}

static int back_up_one(const char *dir, const char *to)
{
    uint64_t last_batch = 0;
    int status = copy(dir, to, &last_batch);
    if (status)
        return status;
    printf("%s is a copy of %s as of batch %" PRIu64 "\n", to, dir, last_batch);
    if (is_running_shard(dir))
        cli_error(CLI_OK, "that is one shard of a cluster; with a --dir for each shard, a backup "
                          "also checks that it has every slot");
    return CLI_OK;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status;
    (void)type;
    (void)walk;
    return remove(path);
}

/* Loads the copy, to learn which slots it had at its instant. */
static int read_place(const char *copied, struct shard_place *place)
{
    struct export_sources sources = {0};
    struct failure failure;
    if (export_sources_add(&sources, copied, HOTSHELF_ANY_STALENESS, &failure))
        return cli_error(CLI_FAILED, "cannot load the copy %s: %s", copied, failure.text);
    *place = sources.places[0];
    export_sources_free(&sources);
    return CLI_OK;
}

/* All are copied before any is loaded, so that their instants are close together. */
static int fill_draft(const struct cli_dirs *dirs, const char *draft, struct shard_place *places,
                      uint64_t *batches)
{
    g_autoptr(GPtrArray) copies = g_ptr_array_new_with_free_func(g_free);
    int status = CLI_OK;
    for (size_t i = 0; i < dirs->count && status == CLI_OK; i++) {
        g_ptr_array_add(copies, g_strdup_printf("%s/%zu", draft, i));
        status = copy(dirs->each[i], copies->pdata[i], &batches[i]);
    }
    for (size_t i = 0; i < dirs->count && status == CLI_OK; i++) {
        status = read_place(copies->pdata[i], &places[i]);
        places[i].dir = dirs->each[i];
    }
    if (status)
        return status;
    struct failure failure;
    if (!shard_places_agree(places, dirs->count, &failure) ||
        !shard_places_have_all_slots(places, dirs->count, &failure) ||
        !shard_places_have_catalog(places, dirs->count, &failure))
        return cli_error(CLI_FAILED, "%s", failure.text);
    g_autofree char *named = NULL;
    for (size_t i = 0; i < dirs->count; i++) {
        g_free(named);
        named = g_strdup_printf("%s/shard-%" PRId64, draft, places[i].number);
        if (rename(copies->pdata[i], named) < 0)
            return cli_error(CLI_FAILED, "cannot make %s: %s", named, strerror(errno));
    }
    int error = directory_sync_parents(named);
    return error ? cli_error(CLI_FAILED, "cannot sync %s: %s", draft, strerror(-error)) : CLI_OK;
}

static int back_up_shards(const struct cli_dirs *dirs, const char *to)
{
    g_autofree char *target = NULL;
    g_autofree char *draft = backup_name_draft(to, &target);
    struct shard_place places[SHARDS_MAX] = {0};
    uint64_t batches[SHARDS_MAX] = {0};
    int status = fill_draft(dirs, draft, places, batches);
    if (status == CLI_OK && rename(draft, target) < 0)
        status = cli_error(CLI_FAILED, "cannot rename %s: %s", draft, strerror(errno));
    if (status) {
        nftw(draft, remove_entry, WALK_DESCRIPTORS, FTW_DEPTH | FTW_PHYS);
        return status;
    }
    int error = directory_sync_parents(target);
    if (error)
        return cli_error(CLI_FAILED, "cannot sync the directories above %s: %s", to,
                         strerror(-error));
    for (size_t i = 0; i < dirs->count; i++)
        printf("%s/shard-%" PRId64 " is a copy of %s as of batch %" PRIu64 ", with %" PRIu32
               " slots\n",
               to, places[i].number, dirs->each[i], batches[i],
               slot_set_count(&places[i].slots, ALL_SLOTS));
    return CLI_OK;
}

static int backup(int argc, char **argv)
{
    static const struct option flags[] = {
        {"dir", required_argument, NULL, 'd'}, {"to", required_argument, NULL, 't'}, {0}};
    struct cli_dirs dirs = {{CLI_DEFAULT_DIR}};
    const char *to = NULL;
    for (int flag; (flag = cli_next_option(&cli_backup, argc, argv, flags)) >= 0;) {
        if (flag == 'd')
            cli_dirs_add(&dirs, optarg);
        else
            to = optarg;
    }
    cli_expect_end(argc, argv);
    if (!to)
        return cli_error(CLI_UNUSABLE, "backup needs --to, the new directory");
    if (backup_check_target(to))
        return CLI_FAILED;
    cli_raise_descriptor_limit();
    return dirs.count > 1 ? back_up_shards(&dirs, to) : back_up_one(dirs.each[0], to);
}

const struct subcommand cli_backup = {
    "backup",
    "Copies a data directory as of one instant, whether or not its server is running.",
    "hotshelf backup [--dir DIR]... --to NEW\n"
    "  --dir DIR  the data directory (" CLI_DEFAULT_DIR ")\n"
    "  --to NEW   the copy, on which a server can be started; it must not exist, or be empty\n"
    "Of a sharded cluster, give a --dir for each shard. NEW then gets a directory for each, if\n"
    "together they have every slot exactly once.\n",
    backup,
};
