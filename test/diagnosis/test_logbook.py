from support.flights import oracle, stamps, state
from wm_diag_ros.core.inputs import Inputs
from wm_diag_ros.diagnosis import logbook
from wm_diag_ros.diagnosis.live import LiveAssessment
from wm_diag_ros.settings.keys import from_keys


def test_the_verdict_remembers_an_error_that_the_list_of_alarms_has_let_go(monkeypatch):
    monkeypatch.setattr(logbook, 'MAX_ALARMS', 1)
    live, book = LiveAssessment(from_keys({'window': 2})), logbook.Logbook()
    for second in range(24):
        now, climb = stamps(1, since=second), {4: 0.5, 16: 0.01}.get(second, 0)
        live.engine.feed(Inputs({'state': state(now)}, [oracle(now[::2], climb=climb)]))
        book.note(live.tracks, [], live.assess())
    assert [one.level for one in book.alarms] == ['warn']
    assert book.verdicts(0.25)['m'].level == 'error'
