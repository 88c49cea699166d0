from collections import Counter

import pytest
from recordings.writers import contents, read_back
from rosbags import rosbag1, rosbag2

from support.data import shared_data

COUNTS = {
    'bag_formats/talker_sqlite': 20,
    'bag_formats/talker_mcap': 20,
    'bag_formats/v1_sqlite': 7,
    'bag_formats/v3_sqlite': 7,
    'bag_formats/split_sqlite': 6074,
    'bag_formats/split_mcap': 6074,
    'bag_formats/split_mcap_no_metadata': 3177,
    'bag_formats/zstd_file_sqlite': 775,
    'bag_formats/zstd_message_sqlite': 1127,
    'bag_formats/zstd_file_mcap': 6,
    'bag_formats/v8_services_sqlite': 10,
    'bag_formats/v8_services_mcap': 10,
    'bag_formats/empty': 0,
    'bag_formats/ros1': 34,
    'px4_bags/flight_data': 7094,
    'px4_bags/ros2bag_mission_2025-08-26_19-03-47': 27701,
    'px4_sitl/ekf_reset': 28722,
    'px4_sitl/flight_modes': 25527,
    'px4_sitl/lockstep_clock': 26884,
    'px4_sitl/velocity_sines': 26107,
    'px4_sitl/velocity_steps': 29829,
}
# rosbags reads nothing from these folders, but does from their files.
BARE_FILES = {
    'talker_sqlite': '*.db3',
    'talker_mcap': '*.mcap',
    'v3_sqlite': 'cdr_test.db3',
    'split_mcap_no_metadata': '*.mcap',
    'ros1': '*.bag',
}


def read_with_rosbags(folder):
    for path in folder.glob(BARE_FILES[folder.name]) if folder.name in BARE_FILES else [folder]:
        with (rosbag1 if path.suffix == '.bag' else rosbag2).Reader(path) as reader:
            for connection, received, payload in reader.messages():
                yield received, connection.topic, bytes(payload)


@pytest.mark.parametrize(('name', 'count'), COUNTS.items())
def test_counts_and_payloads(name, count):
    folder = shared_data(name)
    before = contents(folder)
    result = read_back(folder)
    assert contents(folder) == before
    assert result.losses == ''
    assert sum(result.counts.values()) == count
    assert Counter(message.topic for message in result.messages) == Counter(result.counts)
    times = [message.received for message in result.messages]
    assert times == sorted(times)
    assert Counter(result.messages) == Counter(read_with_rosbags(folder))
