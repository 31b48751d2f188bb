"""Describes a data set."""
