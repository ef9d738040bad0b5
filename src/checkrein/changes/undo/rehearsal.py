"""Notices a target that really writes when it is asked only to rehearse."""

from checkrein.changes.compare import after_images, find_conflicts, keys_of
from checkrein.changes.target import Images, Keys, Scope, Target
from checkrein.errors import CheckreinError
from checkrein.journal.records import Records


class WroteInRehearsal(CheckreinError):
    code = "wrote_in_dry_run"

    def __init__(self, target: Target, records: Records) -> None:
        super().__init__(
            f"{target.name} really wrote when it was asked only to check, so what it restored is now in the journal. "
            "Its restore must keep nothing while scope.rehearsal is set."
        )
        self.records = records


class Watched:
    """Stands in for a target in a rehearsal, and reads it back afterwards."""

    def __init__(self, target: Target) -> None:
        self._target = target

    def read(self, keys: Keys, scope: Scope) -> Images:
        return self._target.read(keys, scope)

    def restore(self, expected: Images, wanted: Images, scope: Scope) -> Records:
        target = self._target
        records = target.restore(expected, wanted, scope)
        if not (target.local or target.honours_rehearsal):
            current = target.read(keys_of(expected), scope)
            # A target may tidy what it writes, so what it reports counts as well as what it was asked for.
            written = (images for images in (wanted, after_images(records)) if images)
            if find_conflicts(expected, current) and not all(find_conflicts(one, current) for one in written):
                raise WroteInRehearsal(target, records)
        return records
