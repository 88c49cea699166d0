"""Settings from a YAML file, plain or in the form of ROS parameters, and from `KEY=VALUE`."""

from __future__ import annotations

import json
import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from wm_diag_ros.errors import InputError
from wm_diag_ros.settings.keys import belongs_to_ros, from_keys, is_key, to_keys
from wm_diag_ros.settings.schema import Inject, Model, Settings
from wm_diag_ros.settings.values import Unquoted

MAX_FILE_BYTES = 1_000_000
MAX_KEYS = 10_000
_OUR_NODES = ('monitor', 'model', 'prober', 'sim')


def load_settings(
    file: Path | None, assignments: Iterable[str] = (), base: Settings | None = None
) -> Settings:
    """`base` or the defaults, changed by the file and then by each `KEY=VALUE`."""
    keys = read_keys(file) if file else {}
    for assignment in assignments:
        key, equals, text = assignment.partition('=')
        if not equals:
            raise InputError(f"'{assignment}' has no value. Write KEY=VALUE, as in horizon=20.")
        text = text.strip()
        is_yaml = text.startswith(('[', '"', "'")) or text == 'null'
        value = _entries(text, f"'{assignment}'")[0][1] if is_yaml else Unquoted(text)
        keys[key.removesuffix(':')] = value  # ROS users type key:=value
    return from_keys(keys, base)


def read_keys(file: Path) -> dict[str, Any]:
    """The dotted keys that a YAML file gives to our nodes, with their unchecked values."""
    try:
        with file.open('rb') as stream:
            content = stream.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f'Cannot read the settings in {file}: {error.strerror}.') from error
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f'{file} is over {MAX_FILE_BYTES:,} bytes. Is it a settings file?')

    sections: dict[str, dict[str, Any]] = {}
    for path, value in _entries(content, str(file)) or [((), None)]:
        if not path:
            raise InputError(f'{file} holds no settings. Write lines such as "horizon: 20".')
        split = path.index('ros__parameters') if 'ros__parameters' in path else -1
        if key := '.'.join(path[split + 1 :]):
            node = '/'.join(path[: max(split, 0)])
            _assign(sections.setdefault(node, {}), key, value, file)

    return _our_keys(sections, file)


def _our_keys(sections: dict[str, dict[str, Any]], file: Path) -> dict[str, Any]:
    """Only a node's name tells whose its section is: a planner has a `horizon` too."""
    shared: dict[str, Any] = {}
    named: dict[str, Any] = {}
    others = []
    for node, keys in sections.items():
        for_all = not node or node.endswith('*')
        if for_all or node.rpartition('/')[2] in _OUR_NODES:
            for key, value in keys.items():
                _assign(shared if for_all else named, key, value, file)
        else:
            others.append(node)
    remedy = (
        f'The sections that are read are /**, {", ".join(_OUR_NODES)}. '
        'For a renamed node of this package, give its section one of those names.'
    )
    if others and not named and all(map(belongs_to_ros, shared)):
        raise InputError(f'{file} holds settings only for {", ".join(others)}. {remedy}')
    for node in others:
        # It may be one of our nodes under another name.
        if alike := ', '.join(filter(is_key, sections[node])):
            logging.getLogger(__name__).warning(
                f'{file}: the section {node} is skipped, though it sets {alike}. {remedy}'
            )
    return {**shared, **named}


def _assign(keys: dict[str, Any], key: str, value: Any, file: Path) -> None:
    if keys.setdefault(key, value) != value and not belongs_to_ros(key):
        raise InputError(f'{file} sets {key} to both {keys[key]} and {value}. Keep one.')


def _entries(content: bytes | str, origin: str) -> list[tuple[tuple[str, ...], Any]]:
    import yaml

    def value_of(node: Any) -> Any:
        if isinstance(node, yaml.SequenceNode):
            if not all(isinstance(item, yaml.ScalarNode) for item in node.value):
                raise InputError(f'{origin}, line {node.start_mark.line + 1}: lists must be flat.')
            return [value_of(item) for item in node.value]
        if node.tag.endswith(':null'):
            return None
        return node.value if node.style else Unquoted(node.value)

    def walk(node: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
        if not isinstance(node, yaml.MappingNode):
            yield path, value_of(node)
        elif path and not node.value:
            yield path, None
        else:
            for key, child in node.value:
                yield from walk(child, (*path, str(key.value)))

    # Nodes rather than loaded values: loading would hide a repeated key, and guess at types.
    try:
        root = yaml.compose(content, yaml.SafeLoader)
        entries = list(islice(walk(root, ()), MAX_KEYS + 1)) if root else []
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f'{origin} is not valid YAML: {error}') from error
    if len(entries) > MAX_KEYS:
        raise InputError(f'{origin} has over {MAX_KEYS:,} keys. Is it a settings file?')
    return entries


def changed_keys(settings: Settings) -> dict[str, Any]:
    """What differs from the defaults and describes the setup, not one run or one model."""
    own = replace(settings, inject=Inject(), model=Model(dt=settings.model.dt))
    defaults = to_keys(Settings())
    return {key: value for key, value in to_keys(own).items() if value != defaults.get(key)}


def parameter_file(keys: Mapping[str, Any], comments: Iterable[str]) -> str:
    """The text of a ROS parameter file for every node. `--config` reads it too."""
    lines = [f'# {text}' for text in comments] + ['/**:', '  ros__parameters:']
    lines += [
        f'    {json.dumps(key)}: {json.dumps(value, ensure_ascii=False)}'
        for key, value in keys.items()
    ]
    return '\n'.join(lines) + '\n'
