#include "perf/harness/bystander.h"

#include "net/io/time.h"

#include <errno.h>
#include <glib.h>
#include <poll.h>
#include <stdalign.h>
#include <sys/socket.h>
#include <unistd.h>

#define PATIENCE_MS 120000
#define READ_SIZE (256 * KIB)

#define OVERLAP 2 /* bytes, so that the start of an error is found across two reads */

#define QUESTION "ZCARD bystander\r\n"
#define ANSWER ":0\r\n"
#define QUIT "QUIT\r\n"

struct watch {
    const struct target *target;
    int bystander_fd, heavy_fd;
    int64_t asked_used_ns, asked_wall_ns;
    struct bytes unsent;
    bool has_quit;
    struct bystander_result result;
};

static void ask(struct watch *watch)
{
    watch->asked_used_ns = target_used_ns(watch->target);
    watch->asked_wall_ns = time_ns(CLOCK_REALTIME);
    VERIFY(write(watch->bystander_fd, QUESTION, strlen(QUESTION)) == (ssize_t)strlen(QUESTION));
}

static void take_answer(struct watch *watch)
{
    char answer[sizeof ANSWER] = "";
    alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct timespec))];
    struct msghdr message = {.msg_iov = &(struct iovec){answer, strlen(ANSWER)},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    VERIFY(recvmsg(watch->bystander_fd, &message, MSG_WAITALL) > 0 && strcmp(answer, ANSWER) == 0);
    int64_t wait_ns = target_used_ns(watch->target) - watch->asked_used_ns;
    const struct cmsghdr *stamp = CMSG_FIRSTHDR(&message);
    if (stamp) {
        struct timespec came;
        memcpy(&came, CMSG_DATA(stamp), sizeof came);
        wait_ns =
            MIN(wait_ns, came.tv_sec * SECOND_MS * MS_NS + came.tv_nsec - watch->asked_wall_ns);
    }
    watch->result.longest_wait_ns = MAX(watch->result.longest_wait_ns, wait_ns);
}

/* QUIT goes last, so the replies have all come when the connection ends. */
static void send_some(struct watch *watch)
{
    ssize_t sent = send(watch->heavy_fd, watch->unsent.data, MIN(watch->unsent.size, READ_SIZE),
                        MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN)
        sent = (ssize_t)watch->unsent.size; /* the requests themselves had a QUIT */
    size_t taken = (size_t)MAX(sent, 0);
    watch->unsent = (struct bytes){watch->unsent.data + taken, watch->unsent.size - taken};
    if (watch->unsent.size == 0 && !watch->has_quit) {
        watch->unsent = BYTES(QUIT);
        watch->has_quit = true;
    }
}

/* An error is a line that begins with a minus and a capital. No other text in these replies does.
 */
static void find_refusal(struct bytes replies, struct bystander_result *result)
{
    const char *end = replies.data + replies.size;
    for (const char *at = replies.data + 1;
         !*result->refusal && at < end && (at = memchr(at, '-', (size_t)(end - at))); at++)
        if (at[-1] == '\n' && at + 1 < end && g_ascii_isupper(at[1]))
            snprintf(result->refusal, sizeof result->refusal, "%.*s", (int)(end - at - 1), at + 1);
    result->refusal[strcspn(result->refusal, "\r")] = 0;
}

/* `replies` begins with the last bytes that came before. False at the end of the connection. */
static bool receive_some(struct watch *watch, char *replies)
{
    ssize_t size = read(watch->heavy_fd, replies + OVERLAP, READ_SIZE);
    if (size <= 0)
        return false;
    find_refusal((struct bytes){replies, OVERLAP + (size_t)size}, &watch->result);
    memmove(replies, replies + size, OVERLAP);
    return true;
}

struct bystander_result bystander_watch(const struct target *target, struct bytes requests)
{
    struct watch watch = {target, target_connect(target, true).fd, target_connect(target, true).fd,
                          .unsent = requests};
    setsockopt(watch.bystander_fd, SOL_SOCKET, SO_TIMESTAMPNS, &(int){1}, sizeof(int));
    g_autofree char *replies = memset(g_malloc(OVERLAP + READ_SIZE), '\n', OVERLAP);
    int64_t used_ns = target_used_ns(target);
    ask(&watch);
    for (bool is_open = true; is_open;) {
        struct pollfd polled[] = {{watch.bystander_fd, POLLIN},
                                  {watch.heavy_fd, watch.unsent.size ? POLLIN | POLLOUT : POLLIN}};
        VERIFY(poll(polled, COUNT_OF(polled), PATIENCE_MS) > 0);
        if (polled[0].revents) {
            take_answer(&watch);
            ask(&watch);
        }
        if (polled[1].revents & POLLOUT)
            send_some(&watch);
        if (polled[1].revents & ~POLLOUT)
            is_open = receive_some(&watch, replies);
    }
    take_answer(&watch);
    close(watch.heavy_fd);
    close(watch.bystander_fd);
    watch.result.server_ns = target_used_ns(target) - used_ns;
    return watch.result;
}
