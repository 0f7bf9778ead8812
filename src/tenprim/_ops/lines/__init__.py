"""The lines engine: hands each whole line along an axis to a kernel."""
