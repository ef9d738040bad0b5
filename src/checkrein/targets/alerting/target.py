"""Alert settings as a target of the gate."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from checkrein.changes.arguments import PageArguments, input_schema
from checkrein.changes.change import Change
from checkrein.changes.compare import Conflict, describe_conflict, differing_fields, keys_of, require_unchanged
from checkrein.changes.target import Call, Images, Keys, Label, Outcome, Plan, Scope, Status, Target, Tool
from checkrein.errors import Refused
from checkrein.journal.records import Json, Key, Records, Row, Shape
from checkrein.journal.sealing import Sealer
from checkrein.redaction import mask
from checkrein.store.engine import Store, Transaction
from checkrein.targets.alerting.alerts import list_alerts
from checkrein.targets.alerting.catches import count_catches
from checkrein.targets.alerting.config import AlertingConfig
from checkrein.targets.alerting.ids import subject_of
from checkrein.targets.alerting.monitoring.effects import effects_of
from checkrein.targets.alerting.monitoring.previews import Previews
from checkrein.targets.alerting.remarks import remark_on_catches, remarks_on
from checkrein.targets.alerting.settings.base import Edit, SettingType
from checkrein.targets.alerting.settings.custom_rules import CustomRules
from checkrein.targets.alerting.settings.expectations import EXPECTED, require_as_expected, without_expectation
from checkrein.targets.alerting.settings.mutes import Mutes
from checkrein.targets.alerting.settings.storage import OneSetting, Settings
from checkrein.targets.alerting.settings.thresholds import ThresholdOverrides
from checkrein.targets.alerting.tables import LOCK
from checkrein.validation import parse

_GET_ALERTS = "get_alerts"


def _kinds(config: AlertingConfig) -> Sequence[SettingType]:
    return Mutes(config), CustomRules(config), ThresholdOverrides(config)


def alert_tools(config: AlertingConfig) -> list[Tool]:
    paging = input_schema(PageArguments)
    tools = [Tool(_GET_ALERTS, "List the alerts received, newest first, with the mutes that caught each.", paging)]
    for kind in _kinds(config):
        tools.append(Tool(kind.read_tool, kind.read_description, paging))
        tools += [
            Tool(tool.name, tool.description, input_schema(tool.arguments), kind.shape.kind, key_fields=kind.shape.key)
            for tool in kind.write_tools()
        ]
    return tools


class AlertSettings(Target):
    name = "alerting"
    local = True

    def __init__(self, config: AlertingConfig, store: Store, sealer: Sealer) -> None:
        self._config, self.offered = config, config.enabled
        self._previews = Previews(config, store)
        self._sealer = sealer
        kinds = _kinds(config)
        self._kinds: dict[Shape, SettingType] = {kind.shape: kind for kind in kinds}
        self._readers = {kind.read_tool: kind for kind in kinds}
        self._writers = {tool.name: (kind, tool) for kind in kinds for tool in kind.write_tools()}

    def tools(self) -> Sequence[Tool]:
        return alert_tools(self._config)

    def query(self, call: Call, scope: Scope) -> Json:
        asked = parse(PageArguments, call.arguments)
        if call.tool == _GET_ALERTS:
            return list_alerts(scope.transaction, self._sealer, asked.limit, asked.cursor)
        kind = self._readers[call.tool]
        images, next_cursor = Settings(scope, self._sealer).page(kind, asked.limit, asked.cursor)
        return kind.listed(images) | {"next_cursor": next_cursor}

    @contextmanager
    def plan(self, call: Call, scope: Scope) -> Iterator[Plan]:
        kind, tool = self._writers[call.tool]
        arguments = parse(tool.arguments, without_expectation(call.arguments, scope))
        settings = OneSetting(scope, self._sealer)
        edit = tool.plan(settings, arguments)
        settings.lock_identities(kind, edit.before, edit.after)
        if EXPECTED in call.arguments:
            require_as_expected(kind, settings, edit, call.arguments[EXPECTED])
        changed = _changed(kind, edit.before, edit.after)
        records: Records = {}
        if changed:
            edit = Edit(edit.before, edit.after and kind.completed(settings, edit.after, edit.before))
            key = kind.key(edit.after or edit.before or {})
            records = {kind.shape: [(key, kind.shape.values(edit.before), kind.shape.values(edit.after))]}
        volatile = {kind.shape: kind.volatile}
        plan = Plan(
            call, kind.summary(edit, changed), records, state=(settings, kind, edit, changed), volatile=volatile
        )
        if getattr(arguments, "dry_run", False):
            preview = partial(self._previews.of, kind.shape.kind, edit.before, edit.after)
            plan = replace(plan, dry_run={"summary": f"Proposed: {mask(plan.summary)}"}, dry_run_extra=preview)
        yield plan

    def apply(self, plan: Plan, scope: Scope) -> Outcome:
        settings, kind, edit, changed = plan.state
        if not changed:
            status: Status = "already_exists" if edit.already_exists else "unchanged"
            return Outcome(status, plan.summary, answer={kind.image_name: edit.before})
        settings.write(kind, edit.before, edit.after, changed)
        status = "created" if edit.before is None else "deleted" if edit.after is None else "updated"
        subject = subject_of(kind.row_id(kind.key(edit.after or edit.before)), edit.after)
        return Outcome(status, plan.summary, plan.preview or {}, {kind.image_name: edit.after}, subject)

    def read(self, keys: Keys, scope: Scope) -> Images:
        settings = Settings(scope, self._sealer)
        return {
            shape: {key: shape.values(settings.get(self._kind(shape), key)) for key in of_shape}
            for shape, of_shape in keys.items()
        }

    def restore(self, expected: Images, wanted: Images, scope: Scope) -> Records:
        scope.transaction.send_lock(LOCK)
        settings = Settings(scope, self._sealer)
        current = self.read(keys_of(expected), scope)
        require_unchanged(expected, current, lambda conflict: self._describe(settings, conflict))
        records: Records = {}
        for shape, images in wanted.items():
            kind = self._kind(shape)
            for key, values in images.items():
                before, after = shape.image(current[shape][key]), shape.image(values)
                if changed := _changed(kind, before, after):
                    if after and not before:
                        kind.check_return(settings, after)
                    after = after and kind.completed(settings, after, before)
                    settings.write(kind, before, after, changed, restoring=True)
                    records.setdefault(shape, []).append((key, shape.values(before), shape.values(after)))
        return records

    def list_fields(self, transaction: Transaction, changes: Sequence[Change]) -> Mapping[int, Json]:
        counts, effects = count_catches(transaction, changes), effects_of(transaction, self._config, changes)
        found = ((one.id, counts.get(one.id), effects.get(one.id)) for one in changes)
        return {
            id_: {"muted_alerts": muted, "effect": effect, "remarks": list(remarks_on(id_, muted, effect))}
            for id_, muted, effect in found
        }

    def record_label(self, shape: Shape, key: Key, image: Json) -> Label:
        kind = self._kinds.get(shape)
        return Label("", kind.label(image)) if kind else super().record_label(shape, key, image)

    def approval_fields(self, rows: Sequence[tuple[Shape, Row]]) -> Json:
        [(shape, (_, before, after))] = rows
        if shape != Mutes.shape:
            return {}
        preview = self._previews.of(shape.kind, shape.image(before), shape.image(after))
        return preview | {"remarks": [remark_on_catches(preview["would_catch"])]}

    def _kind(self, shape: Shape) -> SettingType:
        if shape not in self._kinds:
            raise Refused("not_undoable", f"The journal's image of this {shape.kind} isn't one that can be restored.")
        return self._kinds[shape]

    def _describe(self, settings: Settings, conflict: Conflict) -> str:
        kind = self._kind(conflict.shape)
        label = mask(kind.label(conflict.shape.image(conflict.current or conflict.expected) or {}))
        return describe_conflict(conflict, label, settings.editors(kind, conflict.key, conflict.fields))


def _changed(kind: SettingType, before: Json | None, after: Json | None) -> list[str]:
    return differing_fields(kind.shape, kind.shape.values(before), kind.shape.values(after))
