# Sessions, and the turns in which their requests run.
pkg_check_modules(SODIUM REQUIRED IMPORTED_TARGET GLOBAL libsodium)
hotshelf_folder(
    SOURCES about.c access.c client_limits.c connection_commands.c dispatch.c listen.c metrics.c
        saving.c server.c session.c tenants.c transaction.c waiting.c wall_clock.c
    LINKS PkgConfig::SODIUM)
