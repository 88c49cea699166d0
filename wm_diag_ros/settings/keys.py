"""Between `Settings` and dotted keys such as `limits.d2.warn`."""

from __future__ import annotations

import dataclasses
import difflib
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any, get_args, get_origin

from wm_diag_ros.errors import InputError
from wm_diag_ros.settings.schema import MAX_OBSTACLES, Limit, Settings
from wm_diag_ros.settings.values import convert

_ROS_OWN = ('use_sim_time', 'start_type_description_service', 'qos_overrides')


def belongs_to_ros(key: str) -> bool:
    return key.partition('.')[0] in _ROS_OWN


def to_keys(group: Any, prefix: str = '') -> dict[str, Any]:
    keys = {}
    for name, value in (group if isinstance(group, dict) else vars(group)).items():
        if isinstance(value, dict) or dataclasses.is_dataclass(value):
            keys.update(to_keys(value, f'{prefix}{name}.'))
        else:
            keys[prefix + name] = list(value) if isinstance(value, tuple) else value
    return keys


def from_keys(keys: Mapping[str, Any], base: Settings | None = None) -> Settings:
    settings = base or Settings()
    for key, value in keys.items():
        if not belongs_to_ros(key):
            settings = _with(settings, key.split('.'), key, value)
    for name, limit in vars(settings.limits).items():
        if isinstance(limit, Limit) and limit.error is not None and (limit.warn or 0) > limit.error:
            raise InputError(
                f'limits.{name}.warn ({limit.warn}) is above limits.{name}.error ({limit.error}). '
                'Swap them.'
            )
    if len(settings.obstacles) > MAX_OBSTACLES:
        raise InputError(f'There are over {MAX_OBSTACLES} obstacles. Keep those near the flight.')
    for name, obstacle in settings.obstacles.items():
        if (len(obstacle.center), len(obstacle.size)) != (3, 3):
            raise InputError(f'obstacles.{name} needs a center and a size of three numbers each.')
    return settings


def is_key(key: str) -> bool:
    return any(fnmatchcase(key.lower(), known.replace('NAME', '*')) for known in known_keys())


def known_keys(group: Any = Settings, prefix: str = '') -> Iterator[str]:
    for field in dataclasses.fields(group):
        if dataclasses.is_dataclass(field.type):
            yield from known_keys(field.type, f'{prefix}{field.name}.')
        elif get_origin(field.type) is dict and dataclasses.is_dataclass(get_args(field.type)[1]):
            yield from known_keys(get_args(field.type)[1], f'{prefix}{field.name}.NAME.')
        else:
            yield prefix + field.name + ('.NAME' if get_origin(field.type) is dict else '')


def _with(group: Any, path: list[str], key: str, value: Any) -> Any:
    name, rest = path[0].strip().lower(), path[1:]
    kind = {field.name: field.type for field in dataclasses.fields(group)}.get(name)
    nested = dataclasses.is_dataclass(kind) or get_origin(kind) is dict
    if nested and not rest and value is None:
        return group  # a heading whose entries are all commented out
    if kind is None or nested != bool(rest):
        raise InputError(f"'{key}' is not a setting. The nearest is '{_nearest(key)}'.")
    if get_origin(kind) is dict and dataclasses.is_dataclass(entry := get_args(kind)[1]):
        named = getattr(group, name)
        blank: Any = entry
        value = {**named, rest[0]: _with(named.get(rest[0], blank()), rest[1:] or [''], key, value)}
    elif get_origin(kind) is dict:
        value = {**getattr(group, name), '.'.join(rest): convert(key, value, get_args(kind)[1])}
    elif nested:
        value = _with(getattr(group, name), rest, key, value)
    else:
        value = convert(key, value, kind)
    return dataclasses.replace(group, **{name: value})


def _nearest(key: str) -> str:
    return difflib.get_close_matches(key.lower(), list(known_keys()), n=1, cutoff=0)[0]
