#include "engine/wal/quarantine.h"

#include "engine/wal/checkpoint_file.h"
#include "engine/wal/directory_copy.h"
#include "engine/wal/event_files.h"
#include "engine/wal/wal_end_marker.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define DRAFT_NAME "damaged.new"

struct move {
    int from, to, error;
};

static bool is_data_file(const char *name)
{
    return batch_file_number(name) > 0 || event_files_have_name(name) ||
           strcmp(name, CHECKPOINT_NAME) == 0 || strcmp(name, WAL_END_MARKER_NAME) == 0 ||
           strcmp(name, COPY_MARKER_NAME) == 0;
}

static void move_file(void *context, const char *name)
{
    struct move *move = context;
    if (!move->error && is_data_file(name) && renameat(move->from, name, move->to, name) < 0)
        move->error = -errno;
}

static int choose_name(const struct directory *directory, struct file_name *name,
                       struct failure *failure)
{
    for (int number = 1; number <= QUARANTINES_MAX; number++) {
        snprintf(name->text, sizeof name->text, "damaged-%d", number);
        if (faccessat(directory->fd, name->text, F_OK, AT_SYMLINK_NOFOLLOW) < 0)
            return 0;
    }
    return fail(failure, -EEXIST,
                "damaged files have been set aside %d times already; remove damaged-1 to %s",
                QUARANTINES_MAX, name->text);
}

static int move_files(struct directory *directory, struct file_name name, struct failure *failure)
{
    int from = directory->fd;
    struct move move = {from, openat(from, DRAFT_NAME, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    int error = move.to < 0 || fsync(from) < 0
                    ? -errno
                    : directory->files.list(&directory->files, move_file, &move);
    if (!error && !(error = move.error) &&
        (fsync(move.to) < 0 || fsync(from) < 0 || renameat(from, DRAFT_NAME, from, name.text) < 0 ||
         fsync(from) < 0))
        error = -errno;
    if (move.to >= 0)
        close(move.to);
    return error ? fail_errno(failure, error, "cannot move the damaged files to " DRAFT_NAME) : 0;
}

int quarantine(struct directory *directory, struct file_name *name, struct failure *failure)
{
    int error = choose_name(directory, name, failure);
    if (!error && mkdirat(directory->fd, DRAFT_NAME, S_IRWXU) < 0 && errno != EEXIST)
        error = fail_errno(failure, -errno, "cannot make " DRAFT_NAME);
    return error ? error : move_files(directory, *name, failure);
}

int quarantine_finish(struct directory *directory, struct failure *failure)
{
    struct files *files = &directory->files;
    int draft = files->open(files, DRAFT_NAME, FILES_READ);
    if (draft < 0)
        return draft == -ENOENT ? 0 : fail_errno(failure, draft, "cannot open " DRAFT_NAME);
    files->close(files, draft);
    return quarantine(directory, &(struct file_name){""}, failure);
}
