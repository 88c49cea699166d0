import json
import subprocess

from support.ros import executable_path


def test_the_demo_shows_each_fault_audits_its_recording_and_ends(tmp_path):
    command = [executable_path('wm-diag'), 'demo', '--json', '--out', tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, timeout=240, check=False)
    assert done.returncode == 0, done.stderr
    assert 'WARN' in done.stderr
    models = json.loads(done.stdout)['models']
    assert (models['untouched']['level'], models['with-faults']['level']) == ('ok', 'warn')
    assert models['with-faults']['d3']['value'] > models['untouched']['d3']['value']
    assert (tmp_path / 'flight' / 'metadata.yaml').exists()
