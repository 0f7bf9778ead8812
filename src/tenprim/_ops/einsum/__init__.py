"""einsum and tensordot: planned in Python, then run as compiled steps."""
