"""Find the input that caused an action, by replaying the request that led to it.

`subject` picks the action and its request, which `rebuilding` makes if none was recorded. `inputs`
takes text out of a request, `replaying` sends it, `search` chooses what to take out and `effects`
has the statistics. `findings` words the answer.
"""
