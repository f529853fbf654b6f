# The event loops: sockets and file jobs, on io_uring or epoll; and small parts for their users.
pkg_check_modules(URING REQUIRED IMPORTED_TARGET GLOBAL liburing)
hotshelf_folder(
    SOURCES address.c chunk_list.c epoller.c epoller_transport.c file_threads.c histogram.c loop.c
        uring.c uring_files.c uring_transport.c
    LINKS PkgConfig::URING)
