"""The entry to the readers, which loads them only in the process that reads."""

import shutil
from pathlib import Path

from neuroplay.datasets.reading.summary import Options, Summary


def prepare(source: Path, name: str, options: Options, folder: Path) -> Summary:
    """As `files.prepare`, but a file that is refused leaves nothing behind."""
    from neuroplay.datasets.reading import files

    try:
        return files.prepare(source, name, options, folder)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
