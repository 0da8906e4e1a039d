"""Objects' positions, found without labels."""
