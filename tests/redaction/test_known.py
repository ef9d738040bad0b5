import pytest

from checkrein.redaction import MASK, KnownSecrets


@pytest.fixture(params=[0, 500], ids=["alone", "among many"])
def hide(request):
    others = [f"other-{number}" for number in range(request.param)]
    return lambda text, *secrets: KnownSecrets([*secrets, *others]).hide(text)


@pytest.mark.parametrize(
    ("secret", "template", "spelling"),
    [
        ("hunter2", "x{}x and {}", "hunter2"),
        ("it's mine", "SET a = '{}'", "it''s mine"),
        ("it's mine", "echo '{}'", "it'\\''s mine"),
        ("p@ss/word", "postgres://app:{}@db", "p%40ss%2Fword"),
        ('sé"cret', '["{}"]', 's\\u00e9\\"cret'),
        ("two\n  lines", "Wrote {}.", "two lines"),
        ("correct-horse-battery", "Set it to {}…", "correct-ho"),
        ("1234", "pin = {} WHERE id = 12345", "1234"),
        ("a", "a = '{}'", "a"),
    ],
)
def test_a_secret_is_hidden_however_it_is_spelt(hide, secret, template, spelling):
    assert hide(template.replace("{}", spelling), secret) == template.replace("{}", MASK)


def test_secrets_that_overlap_leave_nothing_showing(hide):
    assert hide("(abcdefghij)", "abcdefg", "defghij") == f"({MASK})"


def test_every_text_of_a_json_value_is_covered():
    known = KnownSecrets(["hunter2", "abc"], shortest=6)
    assert known.hidden({"hunter2": ["abc", 1, "a hunter2"]}) == {MASK: ["abc", 1, f"a {MASK}"]}
