"""The few types and checks that every layer shares. Nothing here loads torch."""
