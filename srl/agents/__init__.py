"""Learners, which see only feature vectors."""
