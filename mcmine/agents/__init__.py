"""Players by name, behind one small protocol."""
