# TLS, by OpenSSL: certificates, and connections on a socket or in a loop.
pkg_check_modules(OPENSSL REQUIRED IMPORTED_TARGET GLOBAL openssl>=3.0)
hotshelf_folder(
    SOURCES channel.c tls.c tls_context.c tls_files.c tls_share.c tls_transport.c
    LINKS PkgConfig::OPENSSL)
