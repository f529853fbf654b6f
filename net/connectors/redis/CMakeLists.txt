# Import of sorted sets from a running Redis.
pkg_check_modules(HIREDIS REQUIRED IMPORTED_TARGET GLOBAL hiredis)
hotshelf_folder(
    SOURCES redis_copy.c redis_source.c
    LINKS PkgConfig::HIREDIS)
