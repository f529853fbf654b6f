# Leaderboards: the parts of a definition, which are its metrics, its formula and its calendar.
pkg_check_modules(GMP REQUIRED IMPORTED_TARGET GLOBAL gmp)
hotshelf_folder(
    SOURCES calendar.c formula_compile.c formula_score.c schema.c
    LINKS PkgConfig::GMP)
