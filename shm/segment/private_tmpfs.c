#include "shm/segment/private_tmpfs.h"

#include "shm/base/bytes.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOUNT_POINT "/proc" /* which must exist anyway, and is covered in the child alone */
#define FILE_PATH MOUNT_POINT "/hotshelf-segment"
#define MOUNT_FLAGS (MS_NOSUID | MS_NODEV | MS_NOEXEC)

struct id_maps {
    char user[32], group[32];
};

/* A message of one byte, with both descriptors. It must not be moved. */
struct parcel {
    struct msghdr message;
    struct iovec part;
    char byte;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(2 * sizeof(int))];
};

static void parcel_init(struct parcel *parcel)
{
    *parcel = (struct parcel){{.msg_iov = &parcel->part,
                               .msg_iovlen = 1,
                               .msg_control = parcel->control,
                               .msg_controllen = sizeof parcel->control},
                              {&parcel->byte, 1}};
}

/* The child may be a copy of one thread among several, so it makes only system calls. */

static bool write_text(const char *path, const char *text)
{
    int fd = open(path, O_WRONLY);
    bool is_written = fd >= 0 && write(fd, text, strlen(text)) > 0;
    close(fd);
    return is_written;
}

static bool make_file(const struct id_maps *maps, int fds[2])
{
    if (unshare(CLONE_NEWUSER | CLONE_NEWNS) < 0 || !write_text("/proc/self/uid_map", maps->user) ||
        !write_text("/proc/self/setgroups", "deny") ||
        !write_text("/proc/self/gid_map", maps->group) ||
        mount("hotshelf", MOUNT_POINT, "tmpfs", MOUNT_FLAGS, "size=0") < 0)
        return false;
    fds[1] = open(FILE_PATH, O_RDWR | O_CREAT, S_IRUSR);
    return fds[1] >= 0 && fchmod(fds[1], S_IRUSR) == 0 &&
           mount(MOUNT_POINT, MOUNT_POINT, NULL, MS_BIND, NULL) == 0 &&
           mount(NULL, MOUNT_POINT, NULL, MS_REMOUNT | MS_BIND | MS_RDONLY | MOUNT_FLAGS, NULL) ==
               0 &&
           (fds[0] = open(FILE_PATH, O_RDONLY)) >= 0;
}

/* Its namespaces end with it, and so nobody can change the mounts afterwards. */
static _Noreturn void run_child(const struct id_maps *maps, int socket_fd)
{
    int fds[2];
    if (!make_file(maps, fds))
        _exit(errno);
    struct parcel parcel;
    parcel_init(&parcel);
    struct cmsghdr *header = CMSG_FIRSTHDR(&parcel.message);
    *header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof fds), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(header), fds, sizeof fds);
    _exit(sendmsg(socket_fd, &parcel.message, 0) < 0 ? errno : 0);
}

static int collect(pid_t child, int socket_fd, int fds[2])
{
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    if (status != 0)
        return WIFEXITED(status) ? -WEXITSTATUS(status) : -EPERM; /* a seccomp filter may kill */
    struct parcel parcel;
    parcel_init(&parcel);
    if (recvmsg(socket_fd, &parcel.message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) < 0)
        return -errno;
    const struct cmsghdr *header = CMSG_FIRSTHDR(&parcel.message);
    if (!header || parcel.message.msg_flags & MSG_CTRUNC)
        return -EMFILE;
    memcpy(fds, CMSG_DATA(header), 2 * sizeof *fds);
    return 0;
}

int private_tmpfs_create(int *read_only_fd, int *writable_fd)
{
    struct id_maps maps;
    snprintf(maps.user, sizeof maps.user, "1 %u 1", geteuid());
    snprintf(maps.group, sizeof maps.group, "1 %u 1", getegid());
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) < 0)
        return -errno;
    pid_t child = fork();
    if (child == 0)
        run_child(&maps, sockets[1]);
    int fds[] = {-1, -1};
    int error = child < 0 ? -errno : collect(child, sockets[0], fds);
    close(sockets[0]);
    close(sockets[1]);
    *read_only_fd = fds[0];
    *writable_fd = fds[1];
    return error;
}
