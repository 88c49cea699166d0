"""Ten hours of flight beside one. The long bag takes 5.6 GB, and is removed afterwards."""

import shutil

from harness import WM_DIAG, bag, cost


def measure():
    hour = cost(*WM_DIAG, 'audit', bag(3600), '--json')
    long_bag = bag(36_000)
    try:
        ten = cost(*WM_DIAG, 'audit', long_bag, '--json', repeats=3)
    finally:
        shutil.rmtree(long_bag)
    return {'ten hours / one hour': ten.seconds / hour.seconds, 'ten hours, MB': ten.megabytes}
