"""Studies, which compare variants of a search or any other estimators on equal terms.

`compare.py` has the steps in order: prepare the `variants`, fix the `hypotheses`, run the `trials`,
test them, and return a `Study` with its `summary`.
"""
