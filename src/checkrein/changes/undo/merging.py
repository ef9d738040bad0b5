"""Works out a restore that keeps other people's later edits to the same records."""

import msgspec

from checkrein.changes.compare import differing_fields
from checkrein.changes.target import Images, Scope, Sides, Target
from checkrein.journal.records import Shape, Values


def ignoring_derived(images: Images) -> Images:
    """After a merge, derived fields are neither as the change found them nor as it left them."""
    return {
        msgspec.structs.replace(shape, ignored=shape.ignored + shape.derived, derived=()): by_key
        for shape, by_key in images.items()
    }


def merged_over(
    current: Images, expected: Images, wanted: Images, target: Target, scope: Scope
) -> tuple[Images, Images]:
    """Expects and restores only the fields that the change touched. Creates and deletes touch them all."""
    merged_expected = {shape: dict(images) for shape, images in expected.items()}
    merged_wanted = {shape: dict(images) for shape, images in wanted.items()}
    for shape, images in expected.items():
        for key, after in images.items():
            before, now = wanted[shape][key], current[shape].get(key)
            if before is None or after is None or now is None:
                continue
            if before == after:  # The change only relies on this record, so it must still be as it was.
                continue
            touched = differing_fields(shape, before, after)
            sides = _overlaid(shape, now, after, touched), _overlaid(shape, now, before, touched)
            if differing_fields(shape, sides[0], now) and differing_fields(shape, sides[1], now):
                both = target.merge_record(shape, key, Sides(after, now, before), scope)
                sides = sides if both is None else (now, both)
            merged_expected[shape][key], merged_wanted[shape][key] = sides
    return merged_expected, merged_wanted


def _overlaid(shape: Shape, base: Values, top: Values, fields: list[str]) -> Values:
    return [over if field in fields else under for field, under, over in zip(shape.fields, base, top, strict=True)]
