"""The monitor's summary of one flight, in words."""

from __future__ import annotations

from wm_diag_ros.core.arrays import SECOND
from wm_diag_ros.diagnosis.logbook import Entry, Logbook
from wm_diag_ros.report import view


def alarm_line(book: Logbook, alarm: Entry) -> str:
    """A ULog has another clock than the bridge, but it shows the take-off. A bag has the stamp."""
    since = 'take-off' if book.took_off else 'the first state'
    span = f'{alarm.start - book.began:.1f} to {alarm.end - book.began:.1f} s after {since}'
    what = f'{alarm.level.upper()} {alarm.who}: {alarm.text}'
    return f'{span} (stamp {alarm.stamp / SECOND:.1f}): {what}'


def flight_summary(book: Logbook, now: float, tolerance: float) -> str:
    """`now` is the flight time at its end."""
    lines = [f'Summary of {now - book.began:.0f} s of flight']
    verdicts = book.verdicts(tolerance)
    lines += [
        ' '.join([f'{result.level.upper()} {name}.', *view.verdict(result)])
        for name, result in verdicts.items()
    ]
    lines += ['STALE No model was judged.'] * (not verdicts)
    alarms = [f'  {alarm_line(book, alarm)}' for alarm in book.alarms]
    return '\n'.join([*lines, 'Alarms:' if alarms else 'There was no alarm.', *alarms])
