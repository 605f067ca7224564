"""The compute engines, one folder each. `common/roles.py` lists their programs."""
