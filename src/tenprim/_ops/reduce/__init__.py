"""The reduce engine, and the reductions."""
