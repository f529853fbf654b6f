#include "simulation/cluster/processes.h"

#include "simulation/cluster/machines.h"
#include "simulation/cluster/run.h"

#include <errno.h>
#include <glib.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <spawn.h>
#include <sys/eventfd.h>
#include <sys/wait.h>

#define START_WALL_US (INT64_C(1800000000) * SECOND_US)

static struct {
    int last_pid;
    struct {
        int64_t steady_offset_us, wall_offset_us;
    } clocks[MACHINES];
    struct waiters for_mutexes;
} kernel;

static void end(struct process *process, int status)
{
    for (; process && !process->has_ended; process = process->child, status = PROCESS_KILLED) {
        process->has_ended = true;
        process->status = status;
        fibers_kill(process);
        descriptors_close_all(&process->descriptors);
        waiters_wake(&process->waiters);
    }
}

static void *run_main(void *argument)
{
    struct process *process = argument;
    end(process, process->main(process->arguments));
    return NULL;
}

struct process *process_start(uint32_t machine, int (*main)(char **arguments), char **arguments)
{
    struct process *process = g_new(struct process, 1);
    *process = (struct process){machine, ++kernel.last_pid, main, g_strdupv(arguments)};
    fiber_start(process, run_main, process);
    return process;
}

void process_kill(struct process *process)
{
    end(process, PROCESS_KILLED);
}

void process_terminate(struct process *process)
{
    if (process->stop_signals)
        description_signal(process->stop_signals);
    else
        process_kill(process);
}

int process_await(struct process *process)
{
    while (!process->has_ended)
        waiters_wait(&process->waiters, NEVER);
    return process->status;
}

void machine_boot(uint32_t machine)
{
    kernel.clocks[machine].steady_offset_us = run_between(10, 1000) * SECOND_US - now_us();
    kernel.clocks[machine].wall_offset_us = START_WALL_US + run_between(0, SECOND_US);
}

static struct process *child_with(int pid)
{
    struct process *child = fiber_process()->child;
    EXPECT(child && child->pid == pid, "process %d is no child of the one that names it", pid);
    return child;
}

/* It lies in the sem_t. */
struct semaphore {
    uint32_t count;
    struct waiters waiters;
};

_Static_assert(sizeof(struct semaphore) <= sizeof(sem_t), "it fits");

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names
int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*run)(void *argument), void *argument)
{
    (void)attributes;
    *thread = fiber_start(fiber_process(), run, argument);
    return 0;
}

int __wrap_pthread_join(pthread_t thread, void **result)
{
    (void)result;
    fiber_join(thread);
    return 0;
}

int __wrap_pthread_mutex_lock(pthread_mutex_t *mutex)
{
    for (fiber_yield(); mutex->__data.__lock;)
        waiters_wait(&kernel.for_mutexes, NEVER);
    mutex->__data.__lock = 1;
    return 0;
}

int __wrap_pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    mutex->__data.__lock = 0;
    waiters_wake(&kernel.for_mutexes);
    return 0;
}

int __wrap_sem_init(struct semaphore *semaphore, int is_shared, unsigned count)
{
    (void)is_shared;
    *semaphore = (struct semaphore){count};
    return 0;
}

int __wrap_sem_post(struct semaphore *semaphore)
{
    semaphore->count++;
    waiters_wake(&semaphore->waiters);
    return 0;
}

int __wrap_sem_wait(struct semaphore *semaphore)
{
    while (semaphore->count == 0)
        waiters_wait(&semaphore->waiters, NEVER);
    semaphore->count--;
    return 0;
}

int __wrap_posix_spawn_file_actions_adddup2(posix_spawn_file_actions_t *actions, int fd, int new_fd)
{
    (void)actions;
    descriptor_share(fd, &fiber_process()->for_child, new_fd);
    return 0;
}

int __wrap_posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                       const posix_spawnattr_t *attributes, char **arguments, char **environment)
{
    (void)path, (void)actions, (void)attributes, (void)environment;
    struct process *parent = fiber_process();
    EXPECT(!parent->child || parent->child->has_ended, "a server has two relays");
    struct process *child = parent->child = process_start(parent->machine, parent->main, arguments);
    child->parent = parent;
    child->descriptors = parent->for_child;
    parent->for_child = (struct descriptor_table){0};
    *pid = child->pid;
    return 0;
}

/* So a segment is always a memfd. */
pid_t __wrap_fork(void)
{
    errno = ENOSYS;
    return -1;
}

int __wrap_kill(pid_t pid, int signal)
{
    (signal == SIGKILL ? process_kill : process_terminate)(child_with(pid));
    return 0;
}

pid_t __wrap_waitpid(pid_t pid, int *status, int options)
{
    (void)status;
    if (options & WNOHANG && !child_with(pid)->has_ended)
        return 0;
    process_await(child_with(pid));
    return pid;
}

pid_t __wrap_getpid(void)
{
    return fiber_process()->pid;
}

pid_t __wrap_getppid(void)
{
    return fiber_process()->parent->pid;
}

_Noreturn void __wrap_exit(int status)
{
    end(fiber_process(), status);
    fiber_exit();
}

/* The server only polls it, so an eventfd will do. */
int __wrap_signalfd(int old_fd, const sigset_t *signals, int flags)
{
    (void)old_fd, (void)flags;
    int fd = eventfd(0, EFD_NONBLOCK);
    if (sigismember(signals, SIGTERM))
        fiber_process()->stop_signals = descriptor_get(fd, NULL);
    return fd;
}

int __wrap_clock_gettime(clockid_t clock, struct timespec *time)
{
    /* Only a server's stopwatch reads this clock. A pause makes its request long enough for an
     * interlude. */
    if (clock == CLOCK_MONOTONIC && run_one_in(16))
        fiber_sleep(run_one_in(256) ? run_between(0, SECOND_US) : run_between(2000, 6000));
    uint32_t machine = fiber_process()->machine;
    int64_t time_us =
        now_us() + (clock == CLOCK_REALTIME ? kernel.clocks[machine].wall_offset_us
                                            : kernel.clocks[machine].steady_offset_us);
    *time = (struct timespec){time_us / SECOND_US, time_us % SECOND_US * 1000};
    return 0;
}

int __wrap_usleep(useconds_t duration_us)
{
    fiber_sleep(duration_us);
    return 0;
}

ssize_t __wrap_getrandom(void *data, size_t size, unsigned flags)
{
    (void)flags;
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)data)[i] = (uint8_t)run_below(256);
    return (ssize_t)size;
}

/* CMakeLists.txt sends here the calls that have nothing to do in the simulation. */
int succeed_idly(void)
{
    return 0;
}
// NOLINTEND(bugprone-reserved-identifier)
