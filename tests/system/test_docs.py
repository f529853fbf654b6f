"""The pages, checked against the product."""
import re

import pytest
from pages import expect_walk_through
from servers import BUILD, PROJECT, hotshelf

PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]
REFERENCE = PROJECT / "docs" / "reference.md"


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```console" in page.read_text() and page.name != "kafka.md"],
    ids=lambda page: page.name,
)
def test_a_walk_through_prints_what_it_shows(start, directory, page):
    """test_kafka.py runs the page that needs a broker."""
    text = page.read_text()
    start(*["--clock", "manual"] * ("--clock manual" in text), name="hotshelf-data")
    expect_walk_through(text, BUILD, directory)


def test_the_reference_is_fresh():
    assert hotshelf("help", "--markdown").stdout == REFERENCE.read_text(), "run ./dev reference"


def test_the_rules_show_every_commands_syntax(server):
    text = " ".join("".join(page.read_text() for page in PAGES if page != REFERENCE).split())
    for name, fields in server.resp()("COMMAND", "DOCS").items():
        assert (f"`{name.upper()}`" if fields["group"] == "connection" else fields["syntax"]) in text


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
                assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings], (
                    page.name,
                    anchor,
                )
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []
