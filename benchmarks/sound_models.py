"""Are sound models left in peace? Their alarms and names on real flights, at three sizes of step.

WM_DIAG_NANOBENCH names a folder with all of NanoBench's flights.
"""

import sys
from collections import Counter

from real_flights import LEFT_OUT, TUNING, audited, sound_rollouts, streams

from wm_diag_ros.diagnosis.assessment import assess

STEPS = (0.01, 0.02, 0.1)


def spells(alarms):
    """Alarms that overlap are one event for whoever watches."""
    count, end = 0, -1.0
    for alarm in alarms:
        count, end = count + (alarm.start > end), max(end, alarm.end)
    return count


def on(flights, verbose=False):
    totals = {name: Counter() for name in ('baseline', 'near-oracle', 'fitted')}
    for path in flights:
        series = streams(path)
        for dt in STEPS:
            for name, (result, _) in assess(
                audited(series, sound_rollouts(path, series, dt))
            ).items():
                raised = [
                    one
                    for one in result.problems
                    if one.code
                    not in ('too_short', 'coverage', 'flight_coverage', 'nothing_scored')
                ]
                alarms = max(spells(result.alarms), bool(raised))
                totals[name].update(
                    hours=result.seconds_scored / 3600,
                    alarms=alarms,
                    runs=1,
                    named=bool(result.findings),
                )
                if verbose and (alarms or result.findings):
                    said = [one.text for one in raised] + [one.evidence for one in result.findings]
                    print(path.name, dt, name, said)
    totals['all'] = sum(totals.values(), Counter())
    keys = 'hours', 'alarms', 'runs', 'named'
    return {f'{name}: {key}': one[key] for name, one in totals.items() for key in keys}


def measure():
    sets = {'left out': LEFT_OUT, 'tuned on': TUNING}
    return {f'{name}, {k}': v for name, flights in sets.items() for k, v in on(flights).items()}


if __name__ == '__main__':
    print(on(TUNING, verbose='-v' in sys.argv))
