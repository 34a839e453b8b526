"""Tested decision rules, and the figures and sentences that several chapters share."""
