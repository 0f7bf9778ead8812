"""Writers of the Cython modules that only instantiate what the tables list."""
