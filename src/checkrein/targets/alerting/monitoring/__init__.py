"""Carries the settings to Prometheus and Alertmanager, and says how far they have got."""
