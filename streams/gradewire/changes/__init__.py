"""A grading officer's changes, for the commands, the API and the pages alike.

A request looks at its pool and plans events. The plan is then previewed in memory, or sent.
"""
