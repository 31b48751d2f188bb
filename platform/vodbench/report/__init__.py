"""Leaderboards and the HTML report, built from run folders."""
