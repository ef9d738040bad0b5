"""OpenTelemetry: a span for each call, and the journal's entries as log records."""
