"""One module an engine. Each imports all it needs at the top, and has `run(task)`.

The race is against the best that a peer can do, so a faster query belongs here. Peers may rely
on what the generated data is like, such as single spaces between words; fastmr checks everything.
"""
