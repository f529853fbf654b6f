#include "net/replication/node_file.h"

#include <errno.h>
#include <glib.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#define NAME "node"
#define DRAFT_NAME "node.new"
#define GROUP "node"
#define SECTOR_SIZE 512

static const char *const role_words[] = {"alone", "promoted", "leader", "follower"};
static const char *const region_words[] = {"none", "remote", "promoted", "settling"};

static uint64_t inode_of(const struct directory *directory)
{
    struct stat status = {0};
    fstat(directory->fd, &status);
    return status.st_ino;
}

static bool parse_role(struct node_record *node, GKeyFile *file)
{
    g_autofree char *role = g_key_file_get_value(file, GROUP, "role", NULL);
    g_autofree char *leader = g_key_file_get_value(file, GROUP, "leader", NULL);
    if (leader && *leader && !address_parse(&node->leader, bytes_of(leader)))
        return false;
    node->role = STORED_UNKNOWN;
    for (size_t i = 0; role && i < COUNT_OF(role_words); i++)
        if (strcmp(role, role_words[i]) == 0)
            node->role = (enum stored_role)i;
    return !role || node->role != STORED_UNKNOWN;
}

static bool parse_region(struct node_record *node, GKeyFile *file)
{
    g_autofree char *region = g_key_file_get_value(file, GROUP, "region", NULL);
    for (size_t i = 0; region && i < COUNT_OF(region_words); i++) {
        node->region = (enum stored_region)i;
        if (strcmp(region, region_words[i]) == 0)
            return true;
    }
    return !region;
}

static bool parse(struct node_record *node, struct bytes text, uint64_t inode)
{
    g_autoptr(GKeyFile) file = g_key_file_new();
    if (!g_key_file_load_from_data(file, text.data, text.size, G_KEY_FILE_NONE, NULL))
        return false;
    node->id = g_key_file_get_uint64(file, GROUP, "id", NULL);
    node->epoch = g_key_file_get_uint64(file, GROUP, "epoch", NULL);
    node->keeps_data = g_key_file_get_boolean(file, GROUP, "keeping", NULL);
    bool is_whole = node->id != 0 && g_key_file_has_key(file, GROUP, "inode", NULL);
    if (g_key_file_get_uint64(file, GROUP, "inode", NULL) != inode)
        node->id = 0; /* the directory is a copy */
    return is_whole && parse_role(node, file) && parse_region(node, file);
}

int node_file_read(struct node_file *file, struct failure *failure)
{
    const struct directory *directory = file->directory;
    file->stored = (struct node_record){0};
    int fd = openat(directory->fd, NAME, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return errno == ENOENT ? 0 : fail_errno(failure, -errno, "cannot open " NAME);
    char text[1024];
    ssize_t size = read(fd, text, sizeof text);
    close(fd);
    if (size < 0 || !parse(&file->stored, (struct bytes){text, (size_t)size}, inode_of(directory)))
        return fail(failure, -EBADMSG,
                    "the file " NAME
                    " is damaged, so this node's role is not known; remove it, and "
                    "start with --follow or --etcd unless this node is sure to be the leader");
    return 0;
}

static int write_and_sync(const struct directory *directory, const char *name, int flags,
                          const char text[SECTOR_SIZE])
{
    int fd = openat(directory->fd, name, O_WRONLY | O_CLOEXEC | flags, DIRECTORY_FILE_MODE);
    if (fd < 0)
        return -errno;
    errno = ENOSPC; /* if the write is short */
    int error =
        dprintf(fd, "%.*s", SECTOR_SIZE, text) == SECTOR_SIZE && fsync(fd) == 0 ? 0 : -errno;
    close(fd);
    return error;
}

/*
 * A node must be able to change its role on a full disk. It then overwrites the file in place,
 * which is atomic too, as far as a disk writes a sector whole.
 */
static int replace(const struct directory *directory, const char text[SECTOR_SIZE])
{
    int error = write_and_sync(directory, DRAFT_NAME, O_CREAT | O_TRUNC, text);
    if (error == -ENOSPC || error == -EDQUOT)
        return write_and_sync(directory, NAME, 0, text) ? error : 0;
    if (!error &&
        (renameat(directory->fd, DRAFT_NAME, directory->fd, NAME) < 0 || fsync(directory->fd) < 0))
        return -errno;
    return error;
}

static int write_file(struct node_record *node, const struct directory *directory,
                      struct failure *failure)
{
    while (node->id == 0) {
        if (getrandom(&node->id, sizeof node->id, 0) < 0)
            return fail_errno(failure, -errno, "cannot draw an id");
        node->id >>= 11; /* so that any reader of JSON keeps it exact */
    }
    char text[SECTOR_SIZE];
    int size = snprintf(
        text, sizeof text,
        "[" GROUP "]\nid=%" PRIu64 "\nepoch=%" PRIu64 "\nkeeping=%d\ninode=%" PRIu64
        "\nrole=%s\nleader=%s\nregion=%s\n",
        node->id, node->epoch, node->keeps_data, inode_of(directory), role_words[node->role],
        node->leader.port ? address_text(&node->leader).text : "", region_words[node->region]);
    INVARIANT(size > 0 && size < SECTOR_SIZE);
    memset(text + size, '\n', (size_t)(SECTOR_SIZE - size));
    int error = replace(directory, text);
    return error ? fail_errno(failure, error, "cannot write the file " NAME) : 0;
}

int node_file_store(struct node_file *file, struct node_record next, struct failure *failure)
{
    struct node_record *stored = &file->stored;
    if (next.id && next.id == stored->id && next.epoch == stored->epoch &&
        next.role == stored->role && next.region == stored->region &&
        next.keeps_data == stored->keeps_data && address_equal(&next.leader, &stored->leader))
        return 0;
    int error = write_file(&next, file->directory, failure);
    if (!error)
        *stored = next;
    return error;
}

int node_file_store_epoch(struct node_file *file, uint64_t epoch, bool keeps_data,
                          struct failure *failure)
{
    struct node_record next = file->stored;
    next.epoch = epoch;
    next.keeps_data = keeps_data;
    return node_file_store(file, next, failure);
}

int node_file_store_following(struct node_file *file, const struct address *leader_or_null,
                              struct failure *failure)
{
    struct node_record next = file->stored;
    next.role = STORED_FOLLOWER;
    bool is_remote = next.region == REGION_REMOTE || next.region == REGION_SETTLING;
    next.region = is_remote ? REGION_REMOTE : REGION_NONE;
    next.leader = leader_or_null && file->stores_leader ? *leader_or_null : (struct address){0};
    return node_file_store(file, next, failure);
}

void node_file_forget(struct node_file *file)
{
    struct node_record follower = {
        .role = STORED_FOLLOWER, .leader = file->stored.leader, .region = file->stored.region};
    file->stored = file->stored.role == STORED_FOLLOWER ? follower : (struct node_record){0};
}

uint64_t node_file_epoch_seen(const struct node_file *file, const struct engine *engine)
{
    return MAX(engine_leads(engine) ? engine_epoch(engine) : engine_log_end(engine)->last.epoch,
               file->stored.epoch);
}
