"""Puts the library into the package, when pip builds that."""

import os
import shutil
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class LibraryHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        project = Path(self.root).parent.parent
        # `make wheel` has built the library already, with the variables that it was given.
        library = os.environ.get("POLYAD_PYTHON_LIBRARY")
        if library is None:
            library = "build/python/libpolyad.so"
            subprocess.run(["make", "BLAS=none", library], cwd=project, check=True)
        target = Path(self.root, "src/polyad/libpolyad.so")
        # A running program may have the old file mapped, so that is not written over.
        target.unlink(missing_ok=True)
        shutil.copy(project / library, target)

        # It is called through ctypes, and so suits every Python 3 on this platform.
        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data.update(pure_python=False, tag=f"py3-none-{platform}")
