"""Alert settings: mutes, custom rules and threshold overrides."""
