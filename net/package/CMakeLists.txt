# What `cmake --install` puts in place, and CPack puts in a .deb. No file names its own prefix.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS hotshelf_program hotshelf-kafka hotshelf-sql hotshelf-bench)
install(TARGETS hotshelf hotshelf_client hotshelf_static EXPORT hotshelf
    INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES ${PROJECT_SOURCE_DIR}/engine/include/hotshelf.h TYPE INCLUDE)

install(EXPORT hotshelf NAMESPACE hotshelf:: FILE hotshelf-config.cmake
    DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/hotshelf)
write_basic_package_version_file(hotshelf-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/hotshelf-config-version.cmake
    DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/hotshelf)

file(RELATIVE_PATH headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
get_target_property(static_needs hotshelf_static INTERFACE_LINK_LIBRARIES)
list(JOIN static_needs " -l" static_needs)
configure_file(hotshelf.pc.in hotshelf.pc @ONLY)
configure_file(hotshelf-client.pc.in hotshelf-client.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/hotshelf.pc ${CMAKE_CURRENT_BINARY_DIR}/hotshelf-client.pc
    DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

add_custom_command(OUTPUT hotshelf.1
    COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:hotshelf_program> -DVERSION=${PROJECT_VERSION}
        -P ${CMAKE_CURRENT_SOURCE_DIR}/manual.cmake
    DEPENDS hotshelf_program hotshelf-kafka hotshelf-sql manual.cmake hotshelf.1.in VERBATIM)
add_custom_target(hotshelf_manual ALL DEPENDS hotshelf.1)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/hotshelf.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)

install(FILES hotshelf.service hotshelf-console.service hotshelf-kafka-in@.service
    hotshelf-kafka-out@.service hotshelf-sql@.service DESTINATION lib/systemd/system)
install(FILES sysusers.conf RENAME hotshelf.conf DESTINATION lib/sysusers.d)
install(FILES ../console/alerts.yml ../console/dashboard.json
    DESTINATION ${CMAKE_INSTALL_DATADIR}/hotshelf)
install(FILES ${PROJECT_SOURCE_DIR}/README.md TYPE DOC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs TYPE DOC PATTERN node_modules EXCLUDE)

# Inline code of these is compiled into the programs and libraries, so their notices go with them.
set(notices ${CMAKE_INSTALL_DOCDIR}/notices)
set(HOTSHELF_NOTICE_dpdk ${DPDK_INCLUDE}/../../share/doc/libdpdk-dev/copyright CACHE FILEPATH
    "The licence of DPDK")
foreach(name dpdk uring xxhash)
    set(HOTSHELF_NOTICE_${name} /usr/share/doc/lib${name}-dev/copyright CACHE FILEPATH
        "The licence of lib${name}")
    file(REAL_PATH ${HOTSHELF_NOTICE_${name}} notice)
    install(FILES ${notice} RENAME ${name} DESTINATION ${notices})
endforeach()
# Debian's file leaves out some who wrote the ring, so the head of each of its headers goes too.
file(GLOB ring_headers ${DPDK_INCLUDE}/rte_ring*.h)
foreach(header ${ring_headers})
    file(READ ${header} text LIMIT 2048)
    string(FIND "${text}" "*/" end)
    string(SUBSTRING "${text}" 0 ${end} text)
    cmake_path(GET header FILENAME name)
    string(APPEND ring_notices "${name}:\n${text}*/\n\n")
endforeach()
file(CONFIGURE OUTPUT dpdk-ring CONTENT "@ring_notices@" @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/dpdk-ring DESTINATION ${notices})

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The hotshelf project" CACHE STRING "The .deb's maintainer")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "The server, its command line and console, and the C library.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_DEPENDS "tzdata, systemd-standalone-sysusers | systemd-sysusers")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libglib2.0-dev, libgmp-dev, libsodium-dev, libssl-dev, liburing-dev")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_SOURCE_DIR}/postinst
    ${CMAKE_CURRENT_SOURCE_DIR}/prerm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
