"""The specification of a pod: an agent loop whose live state is the replay of what it has logged.

Read `values`, `context`, `writer`, `tools`, `run` and `operations`, in that order. What the model
client, the hooks and the summariser do, and which writes go wrong, is data: an operation's script.
`operations.perform` is a pure function. The objects that it steps through never leave it.
"""
