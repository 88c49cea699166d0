"""The examples in docs/python.md run, and print what the page says that they do."""

import re

from support import REPOSITORY


def test_the_examples_run_in_order_and_print_what_is_shown(tmp_path, monkeypatch, capsys):
    page = (REPOSITORY / 'docs' / 'python.md').read_text(encoding='utf-8')
    monkeypatch.chdir(tmp_path)
    names = {}
    for code in re.findall(r'```python\n(.*?)```', page, re.DOTALL):
        exec(code, names)

    printed = capsys.readouterr().out + str(names['result'])
    shown = re.findall(r'```text\n(.*?)```', page, re.DOTALL)
    assert shown
    assert [text for text in shown if text not in printed] == []
    assert names['figures']['physics/d2'] < names['figures']['physics/d2_baseline']
    assert '<svg' in names['result']._repr_html_()
    assert '| late |' in (tmp_path / 'ranking.md').read_text(encoding='utf-8')
