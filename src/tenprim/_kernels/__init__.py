"""Inner loops over pointers, built once per instruction set, and the tables that list them."""
