"""The one way to read a pool, for the commands and the web alike.

`view.PoolView` reads a pool's rows from any source, Redis or memory, and hides nothing.
`snapshot.Snapshot` makes several reads of Redis agree with each other.
`pool.VisiblePool` adds ranks, search and pages, and leaves out what its viewer may not see.
`service.QueryService` opens one of those by name.
"""
