# Sessions, and the turns in which their requests run.
pkg_check_modules(SODIUM REQUIRED IMPORTED_TARGET GLOBAL libsodium)
hotshelf_folder(
    SOURCES access.c blocking.c client_limits.c dispatch.c listen.c metrics.c pubsub.c server.c
        session_io.c tenants.c wall_clock.c
    LINKS PkgConfig::SODIUM)
