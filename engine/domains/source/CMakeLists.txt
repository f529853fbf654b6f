hotshelf_folders(model commands)
