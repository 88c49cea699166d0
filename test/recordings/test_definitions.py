import pytest
from recordings.writers import flight, write_mcap

from support import REPOSITORY
from support.data import shared_data
from wm_diag_ros.errors import InputError
from wm_diag_ros.messages.definition import SCALAR, SEQUENCE
from wm_diag_ros.recordings.definitions import LAYOUTS, known_definitions, stored_definition
from wm_diag_ros.recordings.formats import open_recording

RULE = '=' * 80
MSG = f"""uint8 KIND=1
float32[3] fixed  # a comment
float64[<=4] bounded
string<=8 name
Inner[] parts
{RULE}
MSG: demo/Inner
bool flag
byte raw
"""
IDL = f"""{RULE}
IDL: demo/msg/Outer
#include "demo/msg/Inner.idl"
module demo {{ module msg {{
  typedef float float__3[3];
  module Outer_Constants {{ const uint8 KIND = 1; }};
  struct Outer {{
    @verbatim (language="comment", text="a comment")
    float__3 fixed;
    sequence<double, 4> bounded;
    string<8> name;
    sequence<demo::msg::Inner> parts;
  }};
}}; }};
{RULE}
IDL: demo/msg/Inner
module demo {{ module msg {{ struct Inner {{ boolean flag; octet raw; }}; }}; }};
"""


def definitions(path, topic='/a'):
    with open_recording(path) as recording:
        return recording.definitions(topic)


def bag_of(folder, type_name, text='', language='ros2msg', **options):
    schema = (type_name, language, text.encode())
    return write_mcap(folder / 'x_0.mcap', flight(3), schema, **options)


@pytest.mark.parametrize(
    ('language', 'text'), [('ros2msg', MSG), ('ros2idl', IDL)], ids=['msg', 'idl']
)
def test_stored_text_is_converted(tmp_path, language, text):
    (definition,) = definitions(bag_of(tmp_path, 'demo/msg/Outer', text, language))
    assert definition.encoding == 'cdr'
    assert definition.fields == {
        'demo/msg/Outer': (
            ('fixed', 'float32', 3),
            ('bounded', 'float64', SEQUENCE),
            ('name', 'string', SCALAR),
            ('parts', 'demo/msg/Inner', SEQUENCE),
        ),
        'demo/msg/Inner': (('flag', 'bool', SCALAR), ('raw', 'byte', SCALAR)),
    }


def test_a_ros1_header_keeps_its_sequence_number(tmp_path):
    path = bag_of(tmp_path, 'demo/Old', 'Header header\ntime when', 'ros1msg', encoding='ros1')
    (definition,) = definitions(path)
    assert (definition.type, definition.encoding) == ('demo/msg/Old', 'ros1')
    assert [x.name for x in definition.fields['std_msgs/msg/Header']] == [
        'seq',
        'stamp',
        'frame_id',
    ]


def test_standard_types_need_no_text(tmp_path):
    (definition,) = definitions(bag_of(tmp_path, 'nav_msgs/msg/Odometry'))
    assert ('covariance', 'float64', 36) in definition.fields[
        'geometry_msgs/msg/PoseWithCovariance'
    ]


@pytest.mark.parametrize(
    ('text', 'encoding', 'cause'),
    [
        ('', 'cdr', 'no definition of demo/msg/Outer.*ros2 bag convert'),
        ('Inner part', 'cdr', 'no definition of demo/msg/Inner'),
        ('Outer again', 'cdr', 'contains itself'),
        ('bool a\n---\nbool b', 'cdr', 'cannot be parsed'),
        ('float32[0] nothing', 'cdr', 'array of 0'),
        ('{}', 'json', "serialized as 'json'"),
    ],
)
def test_an_unusable_definition_fails_only_when_asked_for(tmp_path, text, encoding, cause):
    with open_recording(bag_of(tmp_path, 'demo/msg/Outer', text, encoding=encoding)) as recording:
        assert len(next(recording.read(['/a']))['/a']) == 1
        with pytest.raises(InputError, match=cause):
            recording.definitions('/a')


def test_a_topic_whose_layout_changes_is_refused(tmp_path):
    bag_of(tmp_path, 'demo/msg/Outer', 'float32 x')
    write_mcap(tmp_path / 'x_1.mcap', flight(3), ('demo/msg/Outer', 'ros2msg', b'int32 x'))
    with pytest.raises(InputError, match='differing definitions'):
        definitions(tmp_path)


def test_the_prediction_layout_equals_the_message():
    name = 'wm_diag_ros/msg/Prediction'
    text = (REPOSITORY / 'msg' / 'Prediction.msg').read_text()
    assert known_definitions(name) == [stored_definition(name, text, is_idl=False, encoding='cdr')]


@pytest.mark.parametrize('path', sorted(LAYOUTS.glob('*/*.msg')), ids=lambda path: path.stem)
def test_every_layout_is_offered_once(path):
    name = f'{path.parent.name}/msg/{path.name.partition(".")[0]}'
    layout = stored_definition(name, path.read_text(), is_idl=False, encoding='cdr')
    assert known_definitions(name).count(layout) == 1


def test_layouts_come_newest_first():
    name = 'px4_msgs/msg/VehicleControlMode'
    assert [len(x.fields[name]) for x in known_definitions(name)] == [13, 16, 14]


def test_known_layouts_match_those_that_px4_recorded():
    shipped = {f'px4_msgs/msg/{x.name.partition(".")[0]}' for x in LAYOUTS.glob('px4_msgs/*')}
    with open_recording(shared_data('px4_sitl/flight_modes')) as recording:
        topics = [topic for topic in recording.topics if topic.type in shipped]
        assert len(topics) >= 5
        for topic in topics:
            assert recording.definitions(topic.name)[0] in known_definitions(topic.type)
