"""The manual's snippets run, its commands have the options shown, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest
import typer

import hamvlsi
from hamvlsi.cli import app, main

ROOT = Path(__file__).parents[2]
PAGES = {path.stem: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
SNIPPET = re.compile(r"(?ms)^```(\w+) ?(\S*)\n(.*?)^```")  # its language, its file and its text


@pytest.mark.parametrize(
    "page",  # the tutorial runs a whole build
    [pytest.param(page, marks=[pytest.mark.slow] * (page == "tutorial")) for page in PAGES],
)
def test_the_snippets_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("examples").symlink_to(ROOT / "examples")
    names = {}
    for language, file, text in SNIPPET.findall(PAGES[page].read_text("utf-8")):
        if file or language == "toml":
            (path := Path(file or "shown.toml")).write_text(text, "utf-8")
        if language == "toml" and "model =" in text:
            assert hamvlsi.load(path).system.size
        elif language == "python":
            exec(text, names)
        elif language == "sh":
            for program, *arguments in (shlex.split(line, True) for line in text.splitlines()):
                assert (program, main(arguments)) == ("hamvlsi", 0), arguments


@pytest.mark.parametrize("page", PAGES)
def test_the_options_and_the_links_exist(page):
    text, commands = PAGES[page].read_text("utf-8"), typer.main.get_command(app).commands
    for name, rest in re.findall(
        rf"(?m)(?:^    |`)(?:hamvlsi )?({'|'.join(commands)})( [^`\n]*)", text
    ):
        options = {option for each in commands[name].params for option in each.opts}
        assert set(re.findall(r"--[a-z-]+", rest)) <= options | {"--help"}, name + rest
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", text):
        target = PAGES[page].parent / (file or PAGES[page].name)
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
