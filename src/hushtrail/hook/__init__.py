"""The program that agents run on every event.

`setup` copies this folder and `transport` into the home, where they run under `python -I -S` and
outlive the package. So it uses the standard library alone, and imports relatively.
"""
