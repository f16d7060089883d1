"""The way to the signer, which the hook and clients share.

`setup` copies this folder beside the hook. So it uses the standard library alone, and imports its
own modules relatively.
"""
