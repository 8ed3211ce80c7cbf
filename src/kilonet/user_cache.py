"""Where kilonet keeps what it builds once. All still works if it cannot be written."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    try:
        return platformdirs.user_cache_path("kilonet")
    except RuntimeError:  # the user has no home, as in some containers
        return Path(os.devnull, "kilonet")
