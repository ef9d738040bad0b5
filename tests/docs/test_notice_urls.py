"""`notify.urls` takes variables as the rest of the configuration does."""

from checkrein.changes.history.notices import open_channel


def test_a_variable_a_default_and_a_dollar_sign_are_filled_in(monkeypatch):
    monkeypatch.setenv("HOOK_HOST", "hooks.example.com")
    monkeypatch.delenv("HOOK_USER", raising=False)
    [channel] = open_channel("json://${HOOK_USER:-ops}:pa$$word@$HOOK_HOST/")
    assert (channel.user, channel.password, channel.host) == ("ops", "pa$word", "hooks.example.com")


def test_a_variable_that_isnt_set_is_named_and_nothing_would_be_sent(monkeypatch, caplog):
    monkeypatch.delenv("HOOK_PATH", raising=False)
    assert not open_channel("json://hooks.example.com/$HOOK_PATH")
    assert "HOOK_PATH" in caplog.text
