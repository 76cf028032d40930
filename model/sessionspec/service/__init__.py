"""The specification of a session service: events, scoped state, summaries and memory.

Read `values`, `sessions`, `summaries` and `memory`. `frameworks` adds what frameworks leave free.
`arguments` and `damage` say what `segmentlog.service` refuses.
"""
