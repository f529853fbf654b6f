"""tests/formats holds later releases to what is stored. scenarios/formats.txt reads it back."""
import shutil
import subprocess

from servers import BUILD, PROJECT


def codes(*directory):
    return set(subprocess.check_output([BUILD / "tests" / "list-codes", *directory], text=True).splitlines())


def test_every_kind_of_fact_and_record_is_in_a_stored_directory(directory):
    kept = set()
    for archive in (PROJECT / "tests" / "formats").glob("*.tar.gz"):
        shutil.unpack_archive(archive, directory / archive.name)
        kept |= codes(directory / archive.name)
    assert kept == codes() != set()
