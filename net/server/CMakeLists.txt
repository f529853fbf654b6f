# The server and its sessions.
pkg_check_modules(SODIUM REQUIRED IMPORTED_TARGET GLOBAL libsodium)
hotshelf_folder(
    SOURCES access.c audit.c blocking.c certificate.c client_limits.c listen.c metrics.c notice.c
        pubsub.c server.c server_options.c session.c session_call.c session_io.c slowlog.c
        tenants.c transaction.c wall_clock.c
    LINKS PkgConfig::SODIUM)
