"""A remote target for tests: named notes, kept outside the store, whose writes can be made to fail or wait."""

from contextlib import contextmanager

from checkrein.changes.compare import keys_of, require_unchanged
from checkrein.changes.target import Outcome, Plan, Target, Tool
from checkrein.journal.records import Shape

NOTE = Shape("note", key=("name",), fields=("text",))


class Notes(Target):
    name = "notes"
    local = False

    def __init__(self):
        self.texts = {}
        self.receipts = {}
        self.before_write = self.after_write = lambda: None

    def tools(self):
        return [Tool("write_note", "", {"type": "object"}, "note"), Tool("read_notes", "", {"type": "object"})]

    def query(self, call, scope):
        return dict(self.texts)

    @contextmanager
    def plan(self, call, scope):
        name, text = call.arguments["name"], call.arguments["text"]
        cannot_undo = "It is sent to a printer." if name == "printer" else None
        yield Plan(call, f"Wrote {name}", {NOTE: [((name,), self._image(name), [text])]}, cannot_undo)

    def apply(self, plan, scope):
        self.before_write()
        self.texts[plan.call.arguments["name"]] = plan.call.arguments["text"]
        self.receipts[scope.change_id] = outcome = Outcome("done", plan.summary, plan.preview)
        self.after_write()
        return outcome

    def read(self, keys, scope):
        return {NOTE: {key: self._image(*key) for key in keys[NOTE]}}

    def restore(self, expected, wanted, scope):
        require_unchanged(expected, self.read(keys_of(expected), scope))
        if not scope.rehearsal:
            self.before_write()
            for (name,), image in wanted[NOTE].items():
                self.texts.pop(name, None)
                if image is not None:
                    self.texts[name] = image[0]
            self.after_write()
        return {NOTE: [(key, expected[NOTE][key], image) for key, image in wanted[NOTE].items()]}

    def settle(self, change):
        return self.receipts.get(change.id, "failed")

    def _image(self, name):
        return [self.texts[name]] if name in self.texts else None


def raising(error):
    def raise_it():
        raise error

    return raise_it
