# Sessions, and the turns in which their requests run.
pkg_check_modules(SODIUM REQUIRED IMPORTED_TARGET GLOBAL libsodium)
hotshelf_folder(
    SOURCES access.c blocking.c client_limits.c dispatch.c listen.c metrics.c notice.c pubsub.c
        server.c server_options.c session.c session_call.c session_io.c slowlog.c tenants.c
        transaction.c wall_clock.c
    LINKS PkgConfig::SODIUM)
