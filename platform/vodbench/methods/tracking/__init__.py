"""Follows boxes from one key frame to the next, for the methods that need their motion."""
