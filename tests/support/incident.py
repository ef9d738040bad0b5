"""A store with one of everything that the page can show."""

from tests.support.shops import SQLiteShop
from tests.support.site import ADMIN, alert, refused

CONFIG = """
[alerting.thresholds.cpu]
default = 80
min = 50
max = 95

[agents.triage]
changes_per_hour = 5

[[policy]]
records.table = "products"
field = "price"
operation = "update"
min_records = 100
decision = "ask"

[[policy]]
tool = "delete_custom_alert_rule"
decision = "deny"
"""


def stage_incident(site):
    """Returns the address of every page."""
    shop = SQLiteShop(site)
    shop.create("CREATE TABLE products (id {id}, name text, price integer, stock integer)", ["products"])
    values = ", ".join(f"({n}, 'Part {n}', {n + 100}, 5)" for n in range(190))
    shop.run(f"INSERT INTO products VALUES {values}")
    shop.configure(CONFIG)
    restocked = shop.execute(
        "UPDATE products SET stock = 20", agent="buyer", run="restock", evidence="The delivery arrived."
    )
    mute = site.edit("create_mute_rule", server_name="payments-3", metric_name="DiskFull")["mute_rule"]
    site.edit("create_mute_rule", server_name="web-*")
    rule = site.create_rule("ReplicaLag", evidence="Nothing watches the replicas.")["custom_rule"]
    site.undo(site.set_override(90, evidence="The nightly batch holds db1 at 85%."))
    site.set_override(70, server="db2", evidence="It stalls before it reaches 80%.")
    site.call("update_custom_alert_rule", id=rule["id"], definition={"expr": "lag > 60", "for": "5m"})
    widened = site.call("update_mute_rule", id=mute["id"], server_name=None, evidence="It fired 14 times overnight.")
    site.send_alerts(*(alert(server=f"db{number}") for number in range(3)))
    with refused("not_allowed"):
        site.call("delete_custom_alert_rule", id=rule["id"], evidence="It is noisy.")
    sql = "UPDATE products SET price = CASE WHEN id < 10 THEN price - 1 ELSE 0 END"
    held = shop.execute(sql, agent="pricing", run="sale", evidence="Ticket 812 asks for a sale.")
    site.app.switch.set(ADMIN, enabled=False, agent="buyer")
    return [
        *("/", "/held", "/refusals", "/agents", "/run?run=restock", "/rewind?run=run-1", "/nowhere"),
        *(f"/settings/{name}" for name in ("mutes", "rules", "thresholds", "edits")),
        *(f"/changes/{answer['change_id']}" for answer in (restocked, widened, held)),
        f"/changes/{widened['change_id']}/muted-alerts",
        f"/records/{site.show(widened)['records'][0]['record_id']}",
    ]
