# Quick restarts: having a checkpoint's image made, and handing a server over to its successor.
hotshelf_folder(
    SOURCES image_process.c pause.c server_handover.c session_handover.c)
