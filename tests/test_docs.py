"""The manual's links and paths lead somewhere, and the README lists every page."""

import re

from support.programs import ROOT

README = ROOT / "README.md"
PAGES = sorted((ROOT / "docs").glob("*.md"))
DOCUMENTS = [*sorted(ROOT.glob("*.md")), *PAGES]
FOLDERS = "bench|core|dap-adapter|docs|examples|gdb-plugin|include|packaging|scripts|suites|tests|vscode-ext"
REPOSITORY_PATH = re.compile(rf"(?<![\w/.-])(?:{FOLDERS})/[\w./*-]*[\w*]")


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def links(page):
    """Each link within the project, as a file and an anchor."""
    targets = [link.partition("#") for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page))]
    return [((page.parent / file).resolve() if file else page, anchor) for file, _, anchor in targets]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_has_its_file_and_heading():
    broken = [
        f"{page.name}: {file.name}#{anchor}"
        for page in DOCUMENTS
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


def test_the_readme_links_to_every_page():
    assert PAGES and set(PAGES) <= {file for file, _ in links(README)}


def test_every_path_in_the_repository_exists():
    paths = [(page.name, path) for page in DOCUMENTS for path in REPOSITORY_PATH.findall(page.read_text())]
    assert paths
    assert [(page, path) for page, path in paths if not any(ROOT.glob(path))] == []
