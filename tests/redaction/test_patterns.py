import json

import pytest

from checkrein.redaction import MASK, is_secret_name, mask, might_hold_secret, secrets_in

FILLER = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("postgres://app:{}@db1:5432/shop", "p@ss/word"),
        ("postgres://me@corp:{}@db/x", "123#pw"),
        ("https://{}@git.example/x", FILLER),
        ('{{\\"password\\":\\"{}\\"}}', "hunter2"),
        ('password => "{}"', 'ab\\"cd'),
        ("Cookie: {}", "session=abc; theme=dark"),
        ("Authorization: {}", FILLER),
        ("curl -u bob:{} host", "hunter2"),
        ("DB_PASS={}", "hunter2"),
        ("ALTER ROLE app PASSWORD '{}'", "hunter2"),
        ("redis://:{}@cache", "hunter2"),
        ("Authorization: Bearer {}", FILLER),
        ("Authorization: Basic {}", "dXNlcjpwYXNz"),
        ("used ghp_{} to push", FILLER),
        ("key sk-{}", FILLER),
        ("xoxb-{}", "1234-5678-abcdef"),
        ("AKIA{}", "ABCDEFGHIJKLMNOP"),
        ("https://host/path?api_key={}&page=2", "abc123"),
        ('{{"password": "{}"}}', "two words"),
        ("PGPASSWORD={} psql", "hunter2"),
        ("https://hooks.slack.com/services/{}", "T000/B000/XXXXXXXXXXXX"),
        ("-----BEGIN RSA PRIVATE KEY-----{}-----END RSA PRIVATE KEY-----", "\nMIIEow\n"),
        ("http://proxy:80/?to=postgres://app:{}@db", "a:b"),
        ("STRIPE_KEY={}", "abc123"),
        ("A=1\r\nexport MAPS_KEY={}\r\nB=2", "ab,cd&e;f"),
        ("\ufeffAPI_KEY_2={}\n", "abc123"),
        ("GITHUB_PAT={}", "abc123"),
        ("stripe_key: {}", "abc123"),
        ('{{"acmeKey": "{}"}}', FILLER),
        ('os.environ["ACME_KEY"] = "{}"', "abc123"),
        ("password: {}", "two words"),
        ("db:\r\n  password: {}\r\n  host: db1", "it's three, more words"),
        ("password: {} # the old one", "two words"),
        ("Set password: {}, user: bob", "two words"),
        ("[db]\npassword      = {}\nhost = db1", "zwei Wörter"),
        ("é=1\nDB_PASSWORD={}\nHOST=db1", "two words"),
        ("passphrase: |\n  {}\nhost: db1", "one line\n  and another"),
        ('PRIVATE_KEY="{}"\n', "one line\nand another"),
        ("SET password = '{}' WHERE id = 1", "it''s"),
        ("CREATE USER app IDENTIFIED BY '{}'", "two words"),
        ("<db><password>{}</password></db>", "two words"),
        ("- name: DB_PASSWORD\n  value: {}\n- name: HOST", "two words"),
        ('{{"name": "API_TOKEN", "value": "{}"}}', "abc123"),
        ("machine git.example\n  login bob\n  password {}\n", "hunter2"),
        ("mysql -u root -p{} shop", "hunter2"),
        ("sshpass -p '{}' ssh db1", "two words"),
        ("tool --db-password '{}' run", "two words"),
        ("echo password: {}; rm -r build", "two words"),
        ("echo password: {} && rm -r build", "two words"),
        ("cd app\nPGPASSWORD={} psql -c 'DROP TABLE users'\n", "hunter2"),
        ("token: {} was refused", "abc123"),
    ],
)
def test_a_credential_is_masked_and_its_surroundings_kept(template, secret):
    text = template.format(secret)
    assert mask(text) == mask(mask(text)) == template.format(MASK)
    assert secret in secrets_in(text)
    assert might_hold_secret(json.dumps([text], ensure_ascii=False).encode())


@pytest.mark.parametrize(
    "text",
    [
        "http://db1:9100/metrics",
        "the token bucket is empty",
        "ExpiredToken: 412 errors/min",
        "bypass=1",
        "disk-usage-on-the-primary",
        "mail ops@example.com",
        "PRIMARY_KEY=id",
        f"cache_key: {FILLER}",
        "sort_key: created_at",
        "MONKEY=1",
        "UPDATE users SET password = NULL WHERE id = 1",
        "PASSWORD=\nHOST=db1",
        "mysql -u root -p shop",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert mask(text) == text


@pytest.mark.parametrize("name", ["password", "STRIPE_KEY", "signingKey", "password_hash", "Authorization", "Cookie"])
def test_the_quick_test_finds_a_field_that_is_secret_by_its_name(name):
    assert is_secret_name(name)
    assert might_hold_secret(json.dumps({name: 1}).encode())


def test_ordinary_rows_do_not_take_the_slow_path():
    document = {"key": "colour", "sort_key": "a", "note": "The token passed.", "url": "https://shop.example/a?b=1"}
    assert not might_hold_secret(json.dumps([document, json.dumps(document)]).encode())
