"""The monitor at 1 kHz with four models, and on simulated time with a 1 kHz /clock."""

from monitor import WARM_UP_S, flight, listening, monitor, shares_of_a_core

from wm_diag_ros.nodes.children import keep_to_loopback


def measure():
    keep_to_loopback()
    topics = [f'monitor/metrics/m{number}' for number in range(4)]
    with (
        monitor('monitor', window=100) as ours,
        listening(*topics) as (heard, wait),
        flight(1000, models=4, seconds=WARM_UP_S + 16),
    ):
        (share,) = shares_of_a_core([ours], wait)
        wait(6)
    last = [[message for _, message in heard[topic] if message.scored][-1] for topic in topics]
    with (
        monitor('monitor') as plain,
        monitor('on_sim_time', use_sim_time='true') as simulated,
        listening('monitor/metrics/m0', 'on_sim_time/metrics/m0') as (_, wait),
        flight(clock_hz=1000),
    ):
        without, with_clock = shares_of_a_core([plain, simulated], wait)
    return {
        '1 kHz and four models: % of a core': 100 * share,
        # The last rollout of each begins too late for any truth.
        '  rollouts not scored': sum((WARM_UP_S + 16) * 50 - 1 - one.scored for one in last),
        'with a 1 kHz /clock / without': with_clock / without,
    }
