import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from support import messages
from support.ros import needs_ros
from wm_diag_ros.messages.decoder import Decoder
from wm_diag_ros.messages.introspection import definition_of
from wm_diag_ros.messages.raw import Raw
from wm_diag_ros.recordings.definitions import known_definitions, stored_definition

NUMBERS = ['uint8', 'int8', 'uint16', 'int32', 'uint32', 'int64', 'uint64', 'float32', 'float64']
SHAPES = ['', '[3]', '[]']
PLAIN_FIELDS = st.lists(
    st.tuples(st.sampled_from(NUMBERS), st.sampled_from(SHAPES)) | st.just(('string', '')),
    min_size=1,
    max_size=5,
)


def _text(fields):
    return ''.join(f'{kind}{shape} f{number}\n' for number, (kind, shape) in enumerate(fields))


def _value(kind, shape, inner, rng):
    if shape:
        return [
            _value(kind, '', inner, rng) for _ in range(3 if shape == '[3]' else rng.integers(3))
        ]
    if kind == 'Inner':
        return _values(inner, None, rng)
    return 'é' * rng.integers(4) if kind == 'string' else int(rng.integers(100))


def _values(fields, inner, rng):
    return {f'f{number}': _value(*field, inner, rng) for number, field in enumerate(fields)}


def _numbers(message, path):
    for name in path.split('.'):
        items = message if isinstance(message, list) else [message]
        message = [getattr(item, name) for item in items]
        message = [x for item in message for x in (item if isinstance(item, list) else [item])]
    return [float(x) for item in message for x in np.ravel(item)]


@settings(max_examples=60)
@given(
    PLAIN_FIELDS, PLAIN_FIELDS, st.sampled_from(SHAPES), st.sampled_from(['little', 'big', 'ros1'])
)
def test_any_definition_decodes_as_rosbags_decodes_it(outer, inner, shape, form):
    outer = [*outer[:2], ('Inner', shape), *outer[2:]]
    text, kind = f'{_text(outer)}{"=" * 80}\nMSG: t/Inner\n{_text(inner)}', 't/msg/Outer'
    store = get_typestore(Stores.EMPTY)
    store.register(get_types_from_msg(text, kind))
    rng = np.random.default_rng(0)
    built = [messages.build(kind, _values(outer, inner, rng), store) for _ in range(12)]
    if form == 'ros1':
        payloads = [bytes(store.serialize_ros1(one, kind)) for one in built]
        expected = [store.deserialize_ros1(payload, kind) for payload in payloads]
    else:
        payloads = [
            bytes(store.serialize_cdr(m, kind, little_endian=form == 'little')) for m in built
        ]
        expected = [store.deserialize_cdr(payload, kind) for payload in payloads]

    encoding = 'ros1' if form == 'ros1' else 'cdr'
    decoder = Decoder([stored_definition(kind, text, is_idl=False, encoding=encoding)])
    decoded = decoder.decode(Raw.of(payloads, range(12)))
    assert sorted(row for group in decoded.groups for row in group.order) == list(range(12))
    nested = f'f{outer.index(("Inner", shape))}'
    paths = [f'f{i}' for i, (one, _) in enumerate(outer) if one in NUMBERS]
    paths += [f'{nested}.f{i}' for i, (one, _) in enumerate(inner) if one in NUMBERS]
    for group in decoded.groups:
        for path in paths:
            assert group.numbers(path).tolist() == [
                _numbers(expected[i], path) for i in group.order
            ]
        for name in (f'f{i}' for i, (one, _) in enumerate(outer) if one == 'string'):
            texts, index = group.texts(name)
            assert [texts[i] for i in index] == [getattr(expected[i], name) for i in group.order]


@pytest.mark.parametrize(
    ('change', 'why'),
    [
        (lambda good: good[:-40], 'ends early'),
        (lambda good: good + bytes(80), 'are expected'),
        (lambda good: b'', 'not plain CDR'),
        (lambda good: good[:12] + b'\xff\xff\xff\x7f' + good[16:], 'a field of 2,147,483,647'),
    ],
)
def test_a_bad_message_is_counted_and_spares_its_neighbours(change, why):
    kind = 'wm_diag_ros/msg/Prediction'
    good = messages.encode(kind, messages.prediction(10**18))
    decoded = Decoder(known_definitions(kind)).decode(Raw.of([change(good), good, good], range(3)))
    assert (decoded.failures, decoded.groups[0].order.tolist()) == (1, [1, 2])
    assert why in decoded.why


@needs_ros
@pytest.mark.parametrize(
    'kind',
    [
        'wm_diag_ros/msg/Prediction',
        'nav_msgs/msg/Odometry',
        'nav_msgs/msg/Path',
        'trajectory_msgs/msg/MultiDOFJointTrajectory',
    ],
)
def test_a_generated_class_gives_the_definition_that_a_bag_gives(kind):
    assert definition_of(kind) == known_definitions(kind)[0]


@needs_ros
def test_the_spare_bytes_that_rclpy_leaves_are_passed_over():
    from rclpy.serialization import serialize_message

    from wm_diag_ros.msg import Prediction

    payload = serialize_message(Prediction(position=[1.0, 2.0, 3.0]))
    decoded = Decoder([definition_of('wm_diag_ros/msg/Prediction')]).decode(Raw.of([payload], [0]))
    assert decoded.groups[0].numbers('position').tolist() == [[1, 2, 3]]
