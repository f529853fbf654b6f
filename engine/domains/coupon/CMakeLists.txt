hotshelf_folders(model storage tasks commands)
