"""`onto demo`: runs the bank example in a store of its own."""

import shlex
import tempfile
from pathlib import Path

from ontoworld.examples.bank.__main__ import tell


def main(keep: str | None) -> None:
    """Tells the story. The store is removed afterwards, unless `keep` names a folder for it."""
    if keep is not None:
        tell(Path(keep))
        print(f"\nLook around with: onto --store {shlex.quote(keep)} log")
        return
    with tempfile.TemporaryDirectory(prefix="onto-demo-") as scratch:
        tell(Path(scratch))
    print("\nTo keep the store and look around: onto demo --keep FOLDER")
