"""Small bags in every storage form, and one way to read them back."""

import sqlite3
from collections import Counter
from contextlib import closing
from functools import partial
from typing import NamedTuple

import numpy as np
import yaml
import zstandard
from mcap.writer import CompressionType, IndexType, Writer
from rosbags import rosbag1

from wm_diag_ros.recordings.formats import open_recording

TYPE = 'std_msgs/msg/String'
MILLISECOND = 1_000_000


class Message(NamedTuple):
    received: int
    topic: str
    payload: bytes


class Result(NamedTuple):
    batches: list
    counts: dict
    format: str
    duration: float
    notes: str
    losses: str

    @property
    def messages(self):
        return [message for batch in self.batches for message in batch]


def flight(count=300, start=1_000_000, topics=('/a', '/b', '/c'), size=20, seed=0):
    """One message every 10 ms from `start` ms on, the topics taking turns."""
    random = np.random.default_rng(seed)
    return [
        Message(
            (start + 10 * i) * MILLISECOND,
            topics[i % len(topics)],
            b'\0\1\0\0' + random.bytes(size + i % 7),
        )
        for i in range(count)
    ]


def by_topic(messages):
    return sorted(messages, key=lambda message: message.topic)


def write_mcap(path, messages, schema=(TYPE, 'ros2msg', b'string data'), encoding='cdr', **options):
    with path.open('wb') as file:
        writer = Writer(
            file, **{'chunk_size': 2000, 'compression': CompressionType.NONE, **options}
        )
        writer.start('ros2')
        schema_id = writer.register_schema(*schema)
        channels = {}
        for received, topic, payload in messages:
            if topic not in channels:
                channels[topic] = writer.register_channel(topic, encoding, schema_id)
            writer.add_message(channels[topic], received, payload, received)
        writer.finish()
    return path


def fill_sqlite(database, messages):
    database.executescript("""
        CREATE TABLE IF NOT EXISTS topics(
            id INTEGER PRIMARY KEY, name TEXT UNIQUE, type TEXT, serialization_format TEXT);
        CREATE TABLE IF NOT EXISTS messages(
            id INTEGER PRIMARY KEY, topic_id INTEGER, timestamp INTEGER, data BLOB);
        CREATE INDEX IF NOT EXISTS timestamp_idx ON messages (timestamp);
    """)
    for received, topic, payload in messages:
        database.execute("INSERT OR IGNORE INTO topics VALUES (NULL, ?, ?, 'cdr')", (topic, TYPE))
        database.execute(
            'INSERT INTO messages SELECT NULL, id, ?, ? FROM topics WHERE name = ?',
            (received, payload, topic),
        )
    database.commit()


def write_sqlite(path, messages):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(
            'PRAGMA page_size = 1024; PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL'
        )
        fill_sqlite(database, messages)
    return path


def write_ros1(path, messages, compression=None):
    writer = rosbag1.Writer(path)
    writer.chunk_threshold = 2000
    if compression:
        writer.set_compression(writer.CompressionFormat[compression])
    with writer:
        connections = {}
        for received, topic, payload in messages:
            if topic not in connections:
                connections[topic] = writer.add_connection(
                    topic, TYPE, msgdef='string data', md5sum='0' * 32
                )
            writer.write(connections[topic], received, payload)
    return path


def zstd_by_file(write, path, messages):
    plain = write(path.with_name('plain'), messages)
    with plain.open('rb') as source, path.open('wb') as target:
        zstandard.ZstdCompressor(1, write_checksum=True).copy_stream(source, target)
    plain.unlink()
    return path


def zstd_by_message(write, path, messages, **options):
    pack = zstandard.ZstdCompressor(1, **options).compress
    return write(path, (x._replace(payload=pack(x.payload)) for x in messages))


def write_metadata(folder, names, messages):
    topics = [
        {'topic_metadata': {'name': name, 'type': TYPE}, 'message_count': count}
        for name, count in Counter(message.topic for message in messages).items()
    ]
    bag = {
        'relative_file_paths': names,
        'message_count': len(messages),
        'topics_with_message_count': topics,
    }
    (folder / 'metadata.yaml').write_text(yaml.safe_dump({'rosbag2_bagfile_information': bag}))


_BARE = {
    'index_types': IndexType.NONE,
    'repeat_channels': False,
    'repeat_schemas': False,
    'use_statistics': False,
    'use_summary_offsets': False,
}
FORMS = {
    'plain.mcap': write_mcap,
    'zstd.mcap': partial(write_mcap, compression=CompressionType.ZSTD),
    'lz4.mcap': partial(write_mcap, compression=CompressionType.LZ4),
    'unindexed.mcap': partial(write_mcap, index_types=IndexType.CHUNK),
    'no-summary.mcap': partial(write_mcap, **_BARE),
    'no-crc.mcap': partial(write_mcap, enable_crcs=False),
    'unchunked.mcap': partial(write_mcap, use_chunking=False, enable_data_crcs=True),
    'file.mcap.zstd': partial(zstd_by_file, write_mcap),
    'message.mcap': partial(zstd_by_message, write_mcap, write_content_size=False),
    'plain.db3': write_sqlite,
    'file.db3.zstd': partial(zstd_by_file, write_sqlite),
    'message.db3': partial(zstd_by_message, write_sqlite),
    'plain.bag': write_ros1,
    'bz2.bag': partial(write_ros1, compression='BZ2'),
    'lz4.bag': partial(write_ros1, compression='LZ4'),
}


def read_back(path, topics=None):
    """Also checks what must hold of every batch."""
    with open_recording(path) as recording:
        counts = {topic.name: topic.count for topic in recording.topics}
        batches = []
        for batch in recording.read(counts if topics is None else topics):
            messages = []
            for topic, raw in batch.items():
                assert len(raw)
                assert min(raw.offsets.min(), raw.sizes.min()) >= 0
                assert (raw.sizes <= len(raw.buffer) - raw.offsets).all()
                assert (raw.received[1:] >= raw.received[:-1]).all()
                times = raw.received.tolist()
                messages += [Message(time, topic, raw.payload(i)) for i, time in enumerate(times)]
            batches.append(sorted(messages, key=lambda message: message.received))
        notes, losses = ' '.join(recording.notes), ' '.join(recording.losses)
        return Result(batches, counts, recording.format, recording.duration, notes, losses)


def contents(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.iterdir()}
