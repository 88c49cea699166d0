"""The manual's commands and code run and print what it shows, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest

from support import REPOSITORY
from support.cli import wm_diag

PAGES = [
    *(REPOSITORY / name for name in ('README.md', 'CHANGELOG.md', 'CONTRIBUTING.md')),
    *sorted((REPOSITORY / 'docs').glob('*.md')),
]
BLOCK = re.compile(r'^```(\w*)\n(.*?)^```', re.DOTALL | re.MULTILINE)
NOT_RUN = re.compile(r'^(pip install|make|ros2|rosdep|colcon)\b|MY_')


def blocks(page):
    return BLOCK.findall((REPOSITORY / page).read_text(encoding='utf-8'))


def run_commands(text):
    """What they print. A command that should exit with 1 says so in a comment."""
    printed = ''
    for line in text.replace('\\\n', ' ').splitlines():
        words = shlex.split(line, comments=True)
        if words and not NOT_RUN.search(line):
            assert words[0] == 'wm-diag', line
            done = wm_diag(*words[1:])
            assert done.code == ('exits with 1' in line), f'{line}\n{done.out}{done.err}'
            printed += done.out
    return printed


def follow(steps, capsys):
    """Does as a reader would, and returns all that was printed.

    Code that opens with a file's name in a comment is added to that file. Each line of a `text`
    block must be in the output of the block before it.
    """
    names, printed = {}, []
    for language, text in steps:
        if language == 'sh':
            printed.append(run_commands(text))
        elif file := re.match(r'# (\w+\.py)', text):
            with Path(file[1]).open('a', encoding='utf-8') as stream:
                stream.write(text)
        elif language == 'python':
            exec(text, names)
            printed.append(capsys.readouterr().out)
        else:
            assert language == 'text', text
            for line in text.splitlines():
                assert ' '.join(line.split()) in ' '.join(printed[-1].split())
    return ''.join(printed)


def test_the_tutorial(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    printed = follow(blocks('docs/tutorial.md'), capsys)
    assert 'optimistic' in printed
    assert 'mine.py:Careful is the best' in printed
    assert (tmp_path / 'before' / 'report.html').exists()


def test_the_readme(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    printed = follow(blocks('README.md'), capsys)
    assert printed.count('Trust it for') >= 2  # by its first command, and by its Python


def prose(page):
    return BLOCK.sub('', page.read_text(encoding='utf-8'))


def anchors(page):
    """As GitHub makes them of the headings."""
    headings = re.findall(r'^#+ (.*)', prose(page), re.MULTILINE)
    return {re.sub(r'[^\w -]', '', one.lower()).replace(' ', '-') for one in headings}


def resolves(page, link):
    path, _, anchor = link.partition('#')
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize('page', PAGES, ids=lambda page: page.name)
def test_every_relative_link_resolves(page):
    links = re.findall(r'\]\((?!\w+:)([^)\s]+)', prose(page))
    assert [link for link in links if not resolves(page, link)] == []
