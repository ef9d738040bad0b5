import pytest

from checkrein.review.duplicates import say_the_same


@pytest.mark.parametrize(
    ("one", "other", "on_a_line", "elsewhere"),
    [
        ("Unused.", "unused.", True, True),
        ("This divides by zero for an empty cart.", "With an empty cart, this line divides by zero.", True, True),
        (
            "The cursor leaks when the query raises.",
            "If the query raises an error, the open cursor leaks.",
            True,
            False,
        ),
        ("user_id is not validated before the query.", "Before the query, nothing validated order_id.", False, False),
        (
            "The migration for the orders table is missing.",
            "The migration for the users table is missing.",
            False,
            False,
        ),
        ("The timeout of 30 seconds is too short here.", "The timeout of 90 seconds is too short here.", False, False),
        ("Wrong type.", "Wrong name.", False, False),
    ],
)
def test_remarks_are_the_same_only_beyond_doubt(one, other, on_a_line, elsewhere):
    assert (say_the_same(one, other, on_a_line=True), say_the_same(other, one, on_a_line=False)) == (
        on_a_line,
        elsewhere,
    )
