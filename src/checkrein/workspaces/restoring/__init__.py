"""Undo and redo: compares a change's records with the disk, and then writes them."""
