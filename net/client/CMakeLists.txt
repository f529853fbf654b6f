# The C library.
hotshelf_folder(
    SOURCES server_commands.c attachment.c calls.c events_follow.c handle.c newest_offer.c nodes.c
        read_many.c reconcile.c resend.c typed.c typed_boards.c typed_coupons.c)
