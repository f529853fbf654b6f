# SQLite, PostgreSQL and MySQL behind one small interface.
pkg_check_modules(DATABASES REQUIRED IMPORTED_TARGET GLOBAL sqlite3 libpq libmariadb)
hotshelf_folder(APART
    SOURCES database.c mysql_driver.c postgres_driver.c sqlite_driver.c
    LINKS PkgConfig::DATABASES)
