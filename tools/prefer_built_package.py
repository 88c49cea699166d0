"""Find wm_diag_ros on PYTHONPATH before the current folder. Loaded at start-up, by a .pth file.

`python -m` and `python -c` search the current folder first. In the checkout that finds the source
folder, which lacks the generated wm_diag_ros.msg. PYTHONSAFEPATH would need Python 3.11, and would
stop scripts from importing their neighbours.
"""

import os
import sys
from importlib.machinery import PathFinder


class BuiltPackageFinder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name != 'wm_diag_ros':
            return None
        folders = os.environ.get('PYTHONPATH', '').split(os.pathsep)
        return PathFinder.find_spec(name, [folder for folder in folders if folder])


sys.meta_path.insert(0, BuiltPackageFinder)
