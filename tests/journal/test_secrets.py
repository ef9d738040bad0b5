import base64
import json

from checkrein.redaction import MASK
from tests.support.site import ADMIN, VIEWER, alert, refused

PASSWORD = "c0rrect-h0rse"
URL = f"postgres://app:{PASSWORD}@db1/shop"


def test_a_secret_is_never_stored_shown_or_exported_and_undo_restores_it(site):
    definition = {"expr": "up == 0", "annotations": {"runbook": URL, "api_key": PASSWORD}}
    created = site.create_rule(definition=definition, evidence=f"Saw {URL} fail.")
    deleted = site.call("delete_custom_alert_rule", id=created["custom_rule"]["id"])
    mute = site.create_mute(patterns={"dsn": URL})
    site.set_override(90, server=URL)
    site.send_alerts(alert(dsn=URL))
    with refused("invalid"):
        site.create_mute(reason=URL, expires_at_utc=URL)
    site.undo(deleted)

    assert site.rules()[0]["definition"]["annotations"] == definition["annotations"]
    shown = [site.overview(), list(site.app.export()), site.app.muted_alerts.page(ADMIN, mute["change_id"])]
    shown += [site.app.details.show(ADMIN, change["id"]) for change in site.changes()]
    shown += [site.app.edits.read(VIEWER, "get_custom_alert_rules", {}), site.read("get_my_changes")]
    assert PASSWORD not in json.dumps(shown) + site.dump()
    assert site.show(created)["evidence"] == f"Saw postgres://app:{MASK}@db1/shop fail."


def test_a_later_edit_of_only_the_secret_still_blocks_undo(site):
    created = site.create_mute(reason=URL)
    site.edit("update_mute_rule", id=created["mute_rule"]["id"], reason=URL.replace(PASSWORD, "other"))
    with refused("changed_since", "reason"):
        site.undo(created)


def test_text_that_looks_sealed_comes_back_as_it_was(site):
    site.create_mute(reason="$sealed$1$AAAA$x")
    assert site.mutes()[0]["reason"] == "$sealed$1$AAAA$x"


def test_a_missing_or_wrong_key_is_named_and_the_switch_still_works(sqlite_site):
    site = sqlite_site
    created = site.create_mute(reason=URL)
    site.locations.key_file.unlink()
    assert "key file" in site.cli("undo", created["change_id"], status=4).stderr
    assert not site.locations.key_file.exists()
    assert site.cli_json("switch", "off")["enabled"] is False
    site.locations.key_file.write_bytes(base64.b64encode(bytes(32)))
    assert "isn't the key of the store" in site.cli("undo", created["change_id"], status=4).stderr


def test_a_secret_does_not_leak_through_the_sentences_that_quote_it(sqlite_site):
    quoting = f'password="{PASSWORD}"'
    sqlite_site.create_mute(patterns={"authorization": PASSWORD, "password": f'a"{PASSWORD}', "message": quoting})
    sqlite_site.create_rule(quoting)
    with refused("name_taken"):
        sqlite_site.create_rule(quoting)
    assert PASSWORD not in sqlite_site.dump()


def test_runs_whose_names_look_secret_stay_apart_and_can_be_found(sqlite_site):
    first, _ = (sqlite_site.create_mute(server_name=name, run=f"rotate-token:{name}") for name in ("db1", "db2"))
    [found] = sqlite_site.changes(run="rotate-token:db1")
    assert found["id"] == first["change_id"]
    assert sqlite_site.changes(run=found["run"]) == [found]
