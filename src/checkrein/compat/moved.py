"""Where the modules and names of earlier releases are now. Every path starts below `checkrein`."""

MODULES: dict[str, str] = {
    "changes.approvals": "changes.approvals.decisions",
    "changes.budgets": "changes.gate.budgets",
    "changes.detail": "changes.history.detail",
    "changes.edits": "changes.gate.edits",
    "changes.floods": "changes.gate.throttling",
    "changes.gate": "changes.gate.gate",
    "changes.grids": "presentation.grids",
    "changes.holds": "changes.approvals.holds",
    "changes.leases": "changes.gate.leases",
    "changes.listing": "changes.history.listing",
    "changes.my_changes": "changes.history.my_changes",
    "changes.notices": "changes.history.notices",
    "changes.outcomes": "changes.gate.outcomes",
    "changes.oversight": "changes.history.agents",
    "changes.policy": "changes.policy.rules",
    "changes.policy_check": "changes.policy.check",
    "changes.refusals": "changes.gate.refusals",
    "changes.request": "changes.gate.request",
    "changes.retention": "changes.history.retention",
    "changes.reversal": "changes.undo.reversal",
    "changes.rewind": "changes.undo.rewind",
    "changes.rewind_steps": "changes.undo.rewind_steps",
    "changes.roles": "auth.permissions",
    "changes.services": "http_client",
    "changes.simulation": "changes.undo.simulation",
    "changes.stretch": "changes.history.change_range",
    "changes.tally": "changes.history.counts",
    "changes.text_diff": "presentation.text_diff",
    "changes.undo": "changes.undo.undo",
    "changes.upkeep": "changes.history.corrections",
    "journal.masking": "redaction",
    "store.sign_ins": "auth.sign_ins",
    "store.tokens": "auth.tokens",
    "targets.upstream.hub": "targets.upstream.connections.pool",
    "targets.upstream.recipe": "targets.upstream.recipes.format",
}
"""A name that the old module no longer has is looked for in the new one."""

NAMES: dict[str, str] = {
    "changes.outcomes:RemoteCalls": "changes.gate.outcomes:Outcomes",
    "changes.oversight:Oversight": "changes.history.agents:Agents",
    "changes.stretch:Stretch": "changes.history.change_range:ChangeRange",
    "changes.upkeep:Upkeep": "changes.history.corrections:Corrections",
    "targets.upstream.hub:Hub": "targets.upstream.connections.pool:ConnectionPool",
}
"""Names that were renamed, or that went elsewhere than the rest of their module."""
