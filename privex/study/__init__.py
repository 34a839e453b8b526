"""The experiment: one split as a trial, the runner of many, and summaries of their rows."""
