"""A gate between AI agents and what they touch: checked, journaled and undoable."""

from checkrein.compat.forwarding import forward_old_paths

forward_old_paths()
