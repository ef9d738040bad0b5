"""What racing processes do."""

from checkrein.auth.tokens import Principal
from checkrein.changes.gate.request import Caller
from checkrein.errors import Refused


def is_new(app, _number):
    return app.is_new


def create_mutes(app, number, count):
    agent = app.tokens.register_agent(f"agent-{number}").name
    for index in range(count):
        app.gate.call(Caller(agent), "create_mute_rule", {"server_name": f"{number}-{index}", "evidence": "Noisy."})
    return "done"


def call(app, _number, tool, arguments):
    return app.gate.call(Caller("triage"), tool, arguments | {"evidence": "Noisy."})["status"]


def undo(app, number, change_id):
    return app.undo.undo(Principal(f"operator-{number}", "admin"), change_id)["status"]


def create_one(app, number):
    arguments = {"server_name": str(number), "evidence": "Noisy.", "run": f"run-{number}"}
    return app.gate.call(Caller("triage"), "create_mute_rule", arguments)["status"]


def approve(app, number, change_id):
    return app.approvals.approve(Principal(f"operator-{number}", "admin"), change_id)["status"]


def write_until_switched_off(app, number):
    agent = app.tokens.register_agent(f"agent-{number}").name
    for index in range(100_000):
        if number == 0 and index == 10:
            app.switch.set(Principal("operator", "admin"), enabled=False)
        try:
            app.gate.call(Caller(agent), "create_mute_rule", {"server_name": f"{number}-{index}", "evidence": "Noisy."})
        except Refused as refusal:
            return refusal.code
    return "never stopped"
