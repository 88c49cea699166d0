"""Every input form and command: seconds for a small input, and cost a byte for a large one."""

import shutil
import struct

import numpy as np
import payloads
from harness import SCRATCH, WM_DIAG, bag, cost, size_of
from real_flights import DATA

SMALL, LARGE = 60, 1800
BASELINE = '--model', 'constant-velocity'


def csv(seconds):
    path, stamp = SCRATCH / f'{seconds}s.csv', payloads.START + np.arange(seconds * 100) * 10**7
    if not path.exists():
        rows = np.column_stack([stamp / 1e9, *payloads.motion(stamp)])
        np.savetxt(path, rows, '%.6f', ',', header='t,x,y,z,vx,vy,vz', comments='')
    return path


def ulog(seconds):
    """A real log's header, and its samples again and again with later stamps."""
    path, log = SCRATCH / f'{seconds}s.ulg', (DATA / 'px4_sitl/velocity_steps.ulg').read_bytes()
    if not path.exists():
        at, samples = 16, []
        while at < len(log):
            size, kind = struct.unpack_from('<HB', log, at)
            if kind == ord('D'):
                samples.append(log[at : at + 3 + size])
            at += 3 + size
        with path.open('wb') as stream:
            stream.write(log)
            for again in range(1, seconds // 90):
                for sample in samples:
                    stamp = int.from_bytes(sample[5:13], 'little') + again * 10**8
                    stream.write(sample[:5] + stamp.to_bytes(8, 'little') + sample[13:])
    return path


def forms(seconds):
    out = '--out', SCRATCH / f'out-{seconds}', '--force'
    main, path = bag(seconds), bag(seconds, kind=payloads.PATH)
    return {
        'MCAP': ('audit', main),
        'sqlite3': ('audit', bag(seconds, 'sqlite3')),
        'zstd': ('audit', bag(seconds, zstd=True)),
        'Path': ('audit', path, '--set', 'prediction.topics=/prediction'),
        '32 samples': ('audit', bag(max(seconds // 10, 10), samples=32)),
        '--model': ('audit', bag(seconds, kind=None), *BASELINE),
        '--out': ('audit', main, *out),
        'ULog': ('audit', ulog(seconds), *BASELINE),
        'CSV': ('audit', csv(seconds), *BASELINE),
        'info': ('info', main),
        'calibrate': ('calibrate', main),
    }


def measure():
    figures, main_path = {}, None
    for (name, small), large in zip(forms(SMALL).items(), forms(LARGE).values(), strict=True):
        figures[f'{name}: small, s'] = cost(*WM_DIAG, *small, '--json', repeats=2).seconds
        seconds = cost(*WM_DIAG, *large, '--json', repeats=2).seconds
        a_byte = seconds / size_of(large[1])
        main_path = main_path or a_byte
        figures |= {f'{name}: large, s': seconds, f'{name}: a byte / MCAP': a_byte / main_path}
    for size, seconds in ('small', SMALL), ('large', LARGE):
        folder = SCRATCH / f'out-{seconds}'
        other = shutil.copytree(folder, SCRATCH / 'out-copy', dirs_exist_ok=True)
        figures[f'compare: {size}, s'] = cost(*WM_DIAG, 'compare', folder, other, repeats=1).seconds
    flight, fitted = DATA / 'px4_sitl/velocity_sines', SCRATCH / 'refitted.npz'
    for name, command in {
        'probe': ('probe', '--model', 'physics'),
        'fit': ('fit', flight, '--out', fitted, '--force'),
        'selftest': ('selftest',),
    }.items():
        figures[f'{name}, s'] = cost(*WM_DIAG, *command, repeats=1).seconds
    return figures
