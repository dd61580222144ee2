"""Worked examples. The repository links to them from its `examples` folder."""
