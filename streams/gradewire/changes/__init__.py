"""A grading officer's changes, shared by the commands, the API and the pages.

Each change reads its pool and plans the events to send. The plan is then previewed in memory, or sent.
"""
