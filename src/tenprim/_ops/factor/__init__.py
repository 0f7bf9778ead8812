"""The factor engine, behind tenprim.linalg."""
