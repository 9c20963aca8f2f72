"""What dashboards read: summaries, series, failures, exports and live changes of runs."""
