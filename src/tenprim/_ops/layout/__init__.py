"""Functions that arrange elements, on the map engine."""
