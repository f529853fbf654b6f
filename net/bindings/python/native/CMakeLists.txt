# The Python library's extension. `pip install` builds it from the folder above; this is for the
# project's warnings and linters.
pkg_check_modules(PYTHON REQUIRED IMPORTED_TARGET GLOBAL python3)
hotshelf_folder(APART
    SOURCES python_gil.c python_handle.c python_module.c python_values.c
    LINKS PkgConfig::PYTHON)
