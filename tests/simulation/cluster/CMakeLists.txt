# The cluster simulator: see main.c.

# From an archive, the linker takes only the files that define something still missing. So the model
# replaces net/election/etcd.c, and a mutant replaces the file that it was made from.
get_target_property(program_folders hotshelf_program LINK_LIBRARIES)
list(FILTER program_folders INCLUDE REGEX ^net_)
add_library(simulated_program STATIC)
target_link_libraries(simulated_program PRIVATE ${program_folders} PUBLIC hotshelf_net)
get_target_property(uses_lto hotshelf_program INTERPROCEDURAL_OPTIMIZATION)
set_target_properties(simulated_program PROPERTIES INTERPROCEDURAL_OPTIMIZATION ${uses_lto})

add_library(cluster_simulation OBJECT
    audit.c clients.c connection.c descriptors.c etcd_model.c faults.c fibers.c ledger.c main.c
    network.c nodes.c processes.c requests.c run.c storage.c
    ../../support/disk.c)
target_link_libraries(cluster_simulation PUBLIC simulated_program)

set(simulated_calls
    close epoll_create1 epoll_ctl epoll_wait eventfd eventfd_read eventfd_write fcntl poll
    clock_gettime exit fork getpid getppid getrandom kill posix_spawn posix_spawn_file_actions_adddup2
    pthread_create pthread_join pthread_mutex_lock pthread_mutex_unlock sem_init sem_post sem_wait
    signalfd usleep waitpid
    accept4 bind connect freeaddrinfo getaddrinfo listen recv recvmmsg send shutdown socket
    socketpair
    dprintf fstat fstatvfs fsync ftruncate g_file_test memfd_create mmap open openat pread pwritev2
    read renameat scandirat sendfile unlinkat write)
# These do nothing, and return zero.
set(idle_calls
    chmod fallocate flock g_file_get_contents getpeername getsockname madvise prctl
    pthread_detach pthread_setname_np pthread_sigmask sd_notify sem_destroy setsockopt sigprocmask unlink)
foreach(call ${simulated_calls} ${idle_calls})
    target_link_options(cluster_simulation PUBLIC LINKER:--wrap=${call})
endforeach()
foreach(call ${idle_calls})
    target_link_options(cluster_simulation PUBLIC LINKER:--defsym=__wrap_${call}=succeed_idly)
endforeach()

add_executable(cluster-simulator)
target_link_libraries(cluster-simulator PRIVATE cluster_simulation)

if(NOT CMAKE_BUILD_TYPE STREQUAL Release)
    set(mutant_program cluster-simulator)
    set(mutant_library cluster_simulation)
    add_mutant(with-dropped-output net/server/session_io.c
        "session->out_sent += (size_t)MAX(sent, 0);" "session->out_sent += sent < 0 ? 0 : bytes.size;")
    add_mutant(with-early-release net/server/session.c
        "deferred[0].batch <= published" "deferred[0].batch <= published + 1")
    add_mutant(with-dirty-interludes net/server/turns/dispatch.c
        "server->engine, &slot->request, latest," "server->engine, &slot->request, latest || server->interrupted,")
    add_mutant(without-divergence-check net/relay/wal_sender.c
        "match == HISTORY_CONTINUES" "match == HISTORY_CONTINUES || match == HISTORY_FORKS")
    add_mutant(with-unlisted-leader net/election/election.c
        "(self == record->leader || self == record->follower)" "true")
endif()
