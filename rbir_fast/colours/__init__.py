"""The MPEG-7 dominant colour descriptor, and search by colour."""
