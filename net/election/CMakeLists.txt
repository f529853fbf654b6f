# The thread that talks to etcd.
pkg_check_modules(CURL REQUIRED IMPORTED_TARGET GLOBAL libcurl)
pkg_check_modules(JSON REQUIRED IMPORTED_TARGET GLOBAL json-c)
hotshelf_folder(
    SOURCES election.c etcd.c etcd_login.c gateway.c registry.c
    LINKS PkgConfig::CURL PkgConfig::JSON)
