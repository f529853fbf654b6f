#include "net/cli/backup.h"

#include "engine/wal/directory.h"
#include "net/toolkit/errors.h"

#include <errno.h>
#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define ATTEMPTS 3 /* a live server's checkpoint may remove a file just before it is opened */

static bool is_mount_point(const char *path)
{
    g_autofree char *above = g_build_filename(path, "..", NULL);
    struct stat own;
    struct stat parent;
    return stat(path, &own) == 0 && stat(above, &parent) == 0 && own.st_dev != parent.st_dev;
}

int backup_check_target(const char *to)
{
    GDir *existing = g_dir_open(to, 0, NULL);
    bool is_taken = existing ? g_dir_read_name(existing) != NULL : access(to, F_OK) == 0;
    if (existing)
        g_dir_close(existing);
    if (is_taken || !to[0])
        return cli_error(-EEXIST, "'%s' must be a new directory, or an empty one", to);
    if (is_mount_point(to))
        return cli_error(-EEXIST, "'%s' is a mount point; name a new directory within it", to);
    return 0;
}

static void remove_file(void *files, const char *name)
{
    ((struct files *)files)->remove(files, name);
}

static int fill(struct files *from, struct files *to, struct copy_limit limit, uint64_t *last_batch,
                struct failure *failure)
{
    directory_allow_many_files();
    int error = -EBADMSG;
    for (int attempt = 0; attempt < ATTEMPTS && error == -EBADMSG; attempt++) {
        to->list(to, remove_file, to);
        error = copy_directory(from, to, limit, last_batch, failure);
    }
    if (!error && (error = to->sync_directory(to)))
        fail_errno(failure, error, "cannot sync the copy");
    return error;
}

char *backup_name_draft(const char *to, char **target)
{
    g_autofree char *resolved = realpath(to, NULL);
    g_autofree char *random = g_uuid_string_random();
    *target = g_canonicalize_filename(resolved ? resolved : to, NULL);
    return g_strdup_printf("%s.partial-%.8s", *target, random);
}

int backup_write(struct files *from, const char *from_name, const char *to, struct copy_limit limit,
                 uint64_t *last_batch)
{
    g_autofree char *target = NULL;
    g_autofree char *draft = backup_name_draft(to, &target);
    struct directory directory;
    struct failure failure;
    int error = directory_open(&directory, draft, DIRECTORY_CREATED, &failure);
    if (error)
        return cli_error(error, "%s", failure.text);
    error = fill(from, &directory.files, limit, last_batch, &failure);
    if (!error && rename(draft, target) < 0)
        error = fail_errno(&failure, -errno, "cannot rename %s", draft);
    if (error) {
        directory.files.list(&directory.files, remove_file, &directory.files);
        rmdir(draft);
    } else if ((error = directory_sync_parents(target))) {
        fail_errno(&failure, error, "cannot sync the directories above it");
    }
    directory_close(&directory);
    return error ? cli_error(error, "cannot copy %s to %s: %s", from_name, to, failure.text) : 0;
}
