"""Deciding where a finding belongs."""
