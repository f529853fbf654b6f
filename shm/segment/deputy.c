#include "shm/segment/deputy.h"

#include <errno.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define STACK_SIZE (256 * KIB)
#define NICENESS 19

/* It lies at the far end of the deputy's stack. */
struct orders {
    struct robust_list_head futexes;
    struct robust_list futex;
    _Atomic uint32_t *word;
    int fd, lock_fd;
};

/* It has the caller's thread-local storage, so it can use nothing of the C library but this. */
__attribute__((no_sanitize("address", "thread"))) static int stand_in(void *argument)
{
    struct orders *orders = argument;
    syscall(SYS_dup3, orders->fd, STDIN_FILENO, 0);
    syscall(SYS_dup3, orders->lock_fd, STDOUT_FILENO, 0);
    syscall(SYS_close_range, STDOUT_FILENO + 1, ~0U, 0);
    if (syscall(SYS_set_robust_list, &orders->futexes, sizeof orders->futexes) < 0)
        return 1;
    uint32_t id = (uint32_t)syscall(SYS_gettid);
    atomic_store(orders->word, id);
    char byte = 0;
    syscall(SYS_write, STDIN_FILENO, &byte, 1);
    syscall(SYS_read, STDIN_FILENO, &byte, 1);
    /* If it is killed instead, the kernel does these two in the same order. */
    atomic_compare_exchange_strong(orders->word, &id, 0);
    syscall(SYS_close, STDOUT_FILENO);
    syscall(SYS_setpriority, PRIO_PROCESS, 0, NICENESS); /* for freeing the address space */
    return 0;
}

static int clone_deputy(struct deputy *deputy, struct shm_header *header, int fd, int lock_fd)
{
    char *stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED)
        return -errno;
    struct orders *orders = (struct orders *)stack;
    long distance = (long)((uintptr_t)&header->deputy - (uintptr_t)&orders->futex);
    *orders = (struct orders){
        {{&orders->futex}, distance}, {&orders->futexes.list}, &header->deputy, fd, lock_fd};
    deputy->pid = clone(stand_in, stack + STACK_SIZE, CLONE_VM | SIGCHLD, orders);
    return deputy->pid < 0 ? -errno : 0;
}

int deputy_start(struct deputy *deputy, struct shm_header *header, int lock_fd)
{
    int fds[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds) < 0)
        return -errno;
    deputy->fd = fds[0];
    int error = clone_deputy(deputy, header, fds[1], lock_fd);
    close(fds[1]);
    if (!error && TEMP_FAILURE_RETRY(read(deputy->fd, &(char){0}, 1)) != 1)
        error = -ECHILD;
    if (error)
        deputy_dismiss(deputy);
    return error;
}

void deputy_relieve(struct shm_header *header)
{
    atomic_store(&header->deputy, 0);
}

void deputy_dismiss(struct deputy *deputy)
{
    if (deputy->fd >= 0)
        close(deputy->fd);
    if (deputy->pid > 0)
        TEMP_FAILURE_RETRY(waitpid(deputy->pid, NULL, 0));
    *deputy = (struct deputy){.fd = -1};
}
