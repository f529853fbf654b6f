#include "net/protocol/local.h"

#include "shm/base/bytes.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define SOCKET_MODE 0660 /* whoever may connect may read and write everything */

union control {
    struct cmsghdr header;
    char room[CMSG_SPACE(2 * sizeof(int))];
};

static int bind_and_listen(int fd, const struct sockaddr_un *address)
{
    /* The caller holds the directory's lock, so any socket there is a dead server's. */
    unlink(address->sun_path);
    if (bind(fd, (const struct sockaddr *)address, sizeof *address) < 0 ||
        chmod(address->sun_path, SOCKET_MODE) < 0)
        return -1;
    return listen(fd, SOMAXCONN);
}

static int open_socket(const char *dir, bool listening)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t room = sizeof address.sun_path;
    int dir_fd = -1;
    if ((size_t)snprintf(address.sun_path, room, "%s/" LOCAL_SOCKET_NAME, dir) >= room) {
        /* An address holds only 107 bytes; a descriptor gives any directory a short name. */
        dir_fd = open(dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
        if (dir_fd < 0)
            return -errno;
        snprintf(address.sun_path, room, "/proc/self/fd/%d/" LOCAL_SOCKET_NAME, dir_fd);
    }
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | (listening ? 0 : SOCK_NONBLOCK), 0);
    bool done =
        fd >= 0 && (listening ? bind_and_listen(fd, &address)
                              : connect(fd, (struct sockaddr *)&address, sizeof address)) == 0;
    int result = done ? fd : -errno;
    if (!done && fd >= 0)
        close(fd);
    if (dir_fd >= 0)
        close(dir_fd);
    return result;
}

int local_listen(const char *dir)
{
    return open_socket(dir, true);
}

int local_connect(const char *dir)
{
    return open_socket(dir, false);
}

int local_send_offer(int socket_fd, struct local_offer offer)
{
    int fds[] = {offer.segment_fd, offer.rings_fd};
    size_t size = offer.rings_fd < 0 ? sizeof(int) : sizeof fds;
    union control control = {.room = {0}};
    control.header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(size), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(&control.header), fds, size);
    struct msghdr message = {.msg_iov = &(struct iovec){&offer.layout, sizeof offer.layout},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = CMSG_SPACE(size)};
    return sendmsg(socket_fd, &message, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? -errno : 0;
}

int local_receive_offer(int socket_fd, struct local_offer *offer)
{
    union control control;
    struct msghdr message = {.msg_iov = &(struct iovec){&offer->layout, sizeof offer->layout},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    ssize_t size = recvmsg(socket_fd, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (size < 0)
        return -errno;
    int fds[] = {-1, -1};
    const struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    if (header && header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS)
        memcpy(fds, CMSG_DATA(header), MIN(header->cmsg_len - CMSG_LEN(0), sizeof fds));
    offer->segment_fd = fds[0];
    offer->rings_fd = fds[1];
    if (size == sizeof offer->layout && !(message.msg_flags & MSG_CTRUNC))
        return 0;
    local_close_offer(*offer);
    return message.msg_flags & MSG_CTRUNC ? -EMFILE : -ECONNRESET;
}

void local_ring_doorbell(int socket_fd)
{
    /* A full socket is already ringing, and a broken one is noticed by whoever reads it. */
    send(socket_fd, "!", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

void local_close_offer(struct local_offer offer)
{
    if (offer.segment_fd >= 0)
        close(offer.segment_fd);
    if (offer.rings_fd >= 0)
        close(offer.rings_fd);
}
