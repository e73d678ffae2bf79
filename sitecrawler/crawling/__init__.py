"""One response's way to its result. Begin with `respond.py` and `decide.py`; `wiring.py` builds the parts."""
