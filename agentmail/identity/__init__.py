"""Who holds a name, and whether it lives.

`evidence` gathers what a process can know of itself, `resolve` draws the conclusions, and `registry` alone writes them.
"""
