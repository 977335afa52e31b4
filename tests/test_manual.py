"""The manual's commands and code run, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from engine import cli
from engine.files import RESOURCES

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def text_of(page):
    return page.read_text("utf-8")


def name(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize("page", [page for page in PAGES if FENCED.search(text_of(page))], ids=name)
def test_commands_and_code_run(page, tmp_path, monkeypatch, capsys):
    for folder in ("examples", "datasets"):
        shutil.copytree(RESOURCES / folder, tmp_path, dirs_exist_ok=True)
    shutil.copytree(RESOURCES, tmp_path / "resources")
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in FENCED.findall(text_of(page)):
        if language == "python":
            exec(code, names)
            continue
        for line in code.replace("\\\n", " ").splitlines():
            match shlex.split(line, comments=True):
                case ["markovlab" | "./run", command, *arguments] if command in cli.COMMANDS:
                    assert cli.run(command, arguments) == 0, f"{line}\n{capsys.readouterr().err}"


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", text_of(page), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def test_every_page_is_in_both_tables_of_contents():
    for page in PAGES[1:]:
        if page.name != "README.md":
            assert f"]({page.name})" in text_of(ROOT / "docs" / "README.md")
            assert f"](docs/{page.name})" in text_of(PAGES[0])
