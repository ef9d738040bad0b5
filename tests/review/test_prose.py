"""Findings that have no quote."""

import pytest

from tests.support.changes import Change, filler

DECLARATIONS = {
    "arrow function": "export const refund = async (order: Order): Promise<void> => {",
    "arrow with a typed name": "const refund: Handler<Order> = async (order) => {",
    "arrow without brackets": "const refund = order => {",
    "wrapped arrow": "const refund = useCallback(async (order) => {",
    "class property": "private refund = async <T,>(order: T) => {",
    "prototype": "Shop.prototype.refund = function (order) {",
    "object's method": "async refund({ id, total }) {",
    "signature on several lines": "export const refund = async (\n  order: Order,\n): Promise<void> => {",
    "Python": "async def refund(\n  order,\n) -> None:",
    "Python, aligned": "def refund(order,\n           reason):",
    "Go": "func (s *Shop) refund(ctx context.Context, id int) (err error) {",
    "Rust": "pub(crate) async fn refund<T>(order: &T) -> Result<(), Error>\nwhere\n  T: Order,\n{",
    "Java": "public static <T> List<T> refund(Order order) throws IOException {",
    "C#": "internal async Task refund(Order order)\n{",
    "C": "static int\nrefund(struct order *order)\n{",
    "C++": "Status Shop::refund(const Order& order) const noexcept {",
    "Objective-C": "- (void)refund:(Order *)order {",
    "Kotlin": "suspend fun refund(order: Order) = coroutineScope {",
    "Swift": "func refund(_ order: Order) async throws -> Bool {",
    "Ruby": "def self.refund(order)",
    "Elixir": "defp refund(order) do",
    "Lua": "function M.refund(order)",
    "PHP": "public static function refund($order): void {",
    "R": "refund <- function(order) {",
    "shell": "refund() {",
}


def inside(tmp_path, declaration, body):
    """The change, and the number of the body's first line."""
    header = "\n".join(f" {row}" for row in declaration.split("\n"))
    change = Change(tmp_path, f"{filler(1, 30)}\n{header}\n{body}\n }}\n register(refund)\n{filler(40, 90)}")
    return change, 32 + declaration.count("\n")


@pytest.mark.parametrize("declaration", DECLARATIONS.values(), ids=DECLARATIONS)
@pytest.mark.parametrize(
    "message", ["The two commented-out calls in refund() carry no explanation.", "`refund` has leftovers nobody needs."]
)
def test_naming_the_function_does_not_take_a_finding_off_its_changed_line(tmp_path, declaration, message):
    change, line = inside(tmp_path, declaration, "+    // old.cancel(id)\n+    // old.audit(id)\n+    book.append(id)")
    assert change.place(line, message=message) == ("traces", line)


@pytest.mark.parametrize("declaration", DECLARATIONS.values(), ids=DECLARATIONS)
def test_the_function_that_is_named_tells_two_like_lines_apart(tmp_path, declaration):
    body = "+    book.append(id)\n }\n other() {\n     prepare(id)\n+    book.append(id)"
    change, line = inside(tmp_path, declaration, body)
    assert change.place(line + 3, message="In `refund`, `book.append` may fail.") == ("prose", line)


def test_a_call_whose_arguments_are_indented_declares_nothing(tmp_path):
    change = Change(
        tmp_path, f"{filler(1, 30)}\n+reply = download(\n     address,\n     headers,\n )\n{filler(40, 90)}"
    )
    assert change.place(33, message="`download` has no timeout.") == ("prose", 31)


GUARD = """
 def price(order):
+    if order.count > 1:
+        return None
+    total = order.sum()
+    log_discount(total)
+
+    # Cents from here on.
     charge_card(total)
"""


@pytest.mark.parametrize(
    ("line", "message", "expected"),
    [
        (2, "A pair gets an early return, which was meant for none.", ("traces", 2)),
        (2, "A pair hits `return None` by mistake.", ("traces", 2)),
        (2, "A pair is never given its discount.", ("traces", 2)),
        (4, "`order.sum()` rounds, so `log_discount` gets a wrong figure.", ("traces", 4)),
        (2, "`log_discount` writes the total in dollars.", ("prose", 5)),
        (6, "The discount is written out for everybody.", ("prose", 5)),
        (7, "The discount is logged for everybody.", ("prose", 5)),
        (7, "This comment is out of date.", ("traces", 7)),
        (6, "The comparison is the wrong way round.", ("traces", 6)),
    ],
)
def test_a_line_of_code_is_left_only_on_strong_evidence_and_a_blank_one_on_any(tmp_path, line, message, expected):
    assert Change(tmp_path, GUARD + filler(9, 90)).place(line, message=message) == expected


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("req.unpipe(parser)", "Unpiping leaves files open."),
        ("apply(env)", "The environment leaks."),
        ("except OSError:", "Failures are swallowed."),
        ("while pending(x):", "The loop may never end."),
        ("emit(MAX_CR)", "A lone CR is let through."),
    ],
)
def test_prose_meets_code_that_it_only_describes(tmp_path, code, message):
    change = Change(tmp_path, f"{filler(1, 30)}\n+alpha(beta)\n+{code}\n+gamma(delta)\n \n{filler(35, 90)}")
    assert change.place(34, message=message) == ("prose", 32)


def test_every_line_of_a_long_insertion_can_be_meant_by_its_number_in_the_old_file(tmp_path):
    added = "\n".join(f"+stage_{number}(x)" for number in range(100, 140))
    change = Change(tmp_path, f"{filler(1, 30)}\n{added}\n+purge_sessions(x)\n{filler(31, 90)}")
    assert change.place(31, message="Sessions are purged for every tenant.") == ("prose", 71)


@pytest.fixture
def far_from_the_change(tmp_path):
    """With no checkout, and a message whose only word in the diff is on the changed line."""
    change = Change(tmp_path, f"{filler(1, 20)}\n-return total(items)\n+return total(items, tax)\n{filler(22, 90)}")

    def verdict(line, remark):
        message = f"This catch hides the failure and returns a total as if all were well. {remark}"
        return change.gate(
            [{"path": "app.py", "line": line, "severity": "high", "message": message}], root=None
        ).verdict

    return verdict


@pytest.mark.parametrize("line", [9, 60])
@pytest.mark.parametrize(
    "remark",
    [
        "(Pre-existing.)",
        "This is a pre-existing bug.",
        "It wasn't introduced by this change.",
        "It predates this PR.",
        "This commit doesn't touch these lines.",
    ],
)
def test_a_finding_that_says_it_is_about_old_code_does_not_hold_the_review(far_from_the_change, line, remark):
    assert far_from_the_change(line, remark) == "APPROVE"


@pytest.mark.parametrize(
    "remark",
    [
        "Pre-existing callers will break.",
        "This is not a pre-existing issue.",
        "It is a pre-existing bug, but now reachable from outside.",
        "The guard that it relies on is not part of this change.",
    ],
)
def test_other_talk_of_old_code_is_no_such_admission(far_from_the_change, remark):
    assert far_from_the_change(9, remark) != "APPROVE"


def test_the_admission_does_not_excuse_a_changed_line(far_from_the_change):
    assert far_from_the_change(21, "This is a pre-existing bug.") == "REQUEST_CHANGES"
